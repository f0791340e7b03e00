"""Models from scikit-learn, XGBoost and LightGBM, exported with their converters' defaults."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import lightgbm
import numpy as np
import onnxmltools
import pandas as pd
import skl2onnx
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn import ensemble, linear_model, multioutput, naive_bayes, svm, tree
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

NAMES = ["f0", "f1", "f2", "f3"]
NUMBERS = ["age", "Spend ($)"]


def rows(count, seed, *, halves=False):
    """Tenths, as people's tables hold them. With `halves`, many lie on a tree's threshold."""
    random = np.random.default_rng(seed)
    values = np.round(random.normal(size=(count, 4)) * [1, 3, 10, 1], 1)
    values += random.integers(0, 2, values.shape) * 0.05 if halves else 0.013 * (seed > 0)
    values[:, 3] = random.integers(0, 5, count)
    return np.round(values, 3)


def with_gaps(values, columns=2):
    holes = np.random.default_rng(len(values)).random(values.shape) < 0.15
    holes[0], holes[:, columns:] = False, False
    return np.where(holes, np.nan, values)


def frame(values):
    table = pd.DataFrame(values[:, :2], columns=NUMBERS)
    table["note"] = "dropped by the pipeline"
    table["year"] = 2020 + (values[:, 2] // 8).astype(int) % 3
    table["plan"] = np.array(["basic", "plus", "team", "Köln", "a, b"])[values[:, 3].astype(int)]
    table["city"] = np.where(values[:, 2] > 0, "Oslo", "Rome")
    table.loc[table["age"].isna(), "city"] = np.nan
    table["member"] = values[:, 2] > 3
    return table


TRAINING, ASKED, ON_THRESHOLDS = rows(400, 0), rows(200, 1), rows(200, 2, halves=True)
AMOUNT = TRAINING[:, 0] + TRAINING[:, 1] / 3 + TRAINING[:, 3] % 2 + np.sin(np.arange(400)) / 2
TWO, THREE = (AMOUNT > 0.5).astype(int), np.digitize(AMOUNT, [-0.3, 1])
YES, WORDS = np.array(["no", "yes"])[TWO], np.array(["low", "mid", "high"])[THREE]
ODD, AMOUNTS = np.array([7, -3, 20])[THREE], np.c_[AMOUNT + 5, -AMOUNT]


@dataclass
class Fitted:
    model: object
    onnx: bytes
    asked: object
    """Rows as the model takes them."""

    @property
    def table(self):
        is_named = isinstance(self.asked, pd.DataFrame)
        return self.asked if is_named else pd.DataFrame(self.asked, columns=NAMES)

    def predict(self):
        is_booster = isinstance(self.model, xgboost.Booster)
        return self.model.predict(xgboost.DMatrix(self.asked) if is_booster else self.asked)


def sklearn(model, target, *, sample="float32", gaps=False, asked=ASKED, **options):
    def fit():
        training = with_gaps(TRAINING) if gaps else TRAINING
        graph = skl2onnx.to_onnx(
            model.fit(training, target), training[:1].astype(sample), **options
        )
        return Fitted(model, graph.SerializeToString(), with_gaps(asked, 4) if gaps else asked)

    return fit


def pipeline(*steps, last, target=WORDS, asked=ON_THRESHOLDS):
    def fit():
        training, table = frame(with_gaps(TRAINING)), frame(with_gaps(asked))
        table.loc[3::17, "plan"] = "never seen"
        model = make_pipeline(make_column_transformer(*steps), last).fit(training, target)
        return Fitted(model, skl2onnx.to_onnx(model, training[:1]).SerializeToString(), table)

    return fit


def boosted(model, target, *, batch=None, fitting=None, **options):
    """`model` is an estimator, or a function that trains a Booster."""

    def fit():
        training = with_gaps(TRAINING)
        trained = (
            model.fit(training, target, **fitting or {})
            if hasattr(model, "fit")
            else model(training, target)
        )
        library = type(trained).__module__.partition(".")[0]
        convert = getattr(onnxmltools, f"convert_{library}")
        graph = convert(trained, initial_types=[("input", FloatTensorType([batch, 4]))], **options)
        return Fitted(trained, graph.SerializeToString(), with_gaps(ASKED, 4))

    return fit


def forest():
    return ensemble.RandomForestClassifier(5, max_depth=5, random_state=0)


def xgb(kind=xgboost.XGBClassifier, **options):
    return kind(**{"n_estimators": 8, "max_depth": 3, "n_jobs": 1} | options)


def xgb_booster(**options):
    return lambda x, y: xgboost.train(options | {"nthread": 1}, xgboost.DMatrix(x, y), 5)


def lgbm(kind=lightgbm.LGBMClassifier, **options):
    return kind(n_estimators=8, n_jobs=1, verbose=-1, **options)


def lgbm_booster(**options):
    options |= {"verbose": -1, "num_threads": 1}
    return lambda x, y: lightgbm.train(options, lightgbm.Dataset(x, y), 5)


IN_DOUBLE = {"sample": "float64", "asked": ON_THRESHOLDS}
AS_A_FOREST = {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}
PREPARED = (
    (make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS),
    (OneHotEncoder(handle_unknown="ignore"), ["plan", "city"]),
    (OneHotEncoder(drop="first"), ["year"]),
    ("passthrough", ["member"]),
)
ORDINAL = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)

CASES: dict[str, Callable[[], Fitted]] = {
    "forest": sklearn(forest(), WORDS, asked=ON_THRESHOLDS),
    "forest in double": sklearn(forest(), YES, **IN_DOUBLE),
    "forest of booleans": sklearn(forest(), TWO > 0),
    "forest with no ZipMap": sklearn(forest(), ODD, options={"zipmap": False}),
    "forest regressor": sklearn(ensemble.RandomForestRegressor(3), AMOUNTS, **IN_DOUBLE),
    "extra trees": sklearn(ensemble.ExtraTreesClassifier(5, max_depth=5, random_state=0), ODD),
    "tree": sklearn(tree.DecisionTreeClassifier(random_state=0), YES),
    "tree of two targets": sklearn(tree.DecisionTreeClassifier(max_depth=3), np.c_[TWO, THREE > 0]),
    "forest of two targets": sklearn(forest(), np.c_[TWO, THREE > 0]),
    "two forests": sklearn(multioutput.MultiOutputClassifier(forest()), np.c_[TWO, ODD]),
    "boosting": sklearn(ensemble.GradientBoostingClassifier(n_estimators=5), YES, **IN_DOUBLE),
    "boosting of three": sklearn(ensemble.GradientBoostingClassifier(n_estimators=5), WORDS),
    "histograms": sklearn(ensemble.HistGradientBoostingClassifier(max_iter=5), ODD, gaps=True),
    "histogram regressor": sklearn(
        ensemble.HistGradientBoostingRegressor(max_iter=5), AMOUNT, gaps=True, sample="float64"
    ),
    "logistic": sklearn(linear_model.LogisticRegression(), ODD, **IN_DOUBLE),
    "linear": sklearn(linear_model.LinearRegression(), AMOUNTS),
    "Bayes": sklearn(naive_bayes.GaussianNB(), ODD, options={"zipmap": False}),
    "linear SVM": sklearn(svm.LinearSVC(), TWO),
    "SVM": sklearn(svm.SVC(), YES),
    "SVM regressor": sklearn(svm.SVR(), AMOUNT, sample="float64"),
    "imputer": sklearn(make_pipeline(SimpleImputer(), forest()), YES, gaps=True, **IN_DOUBLE),
    "pipeline": pipeline(*PREPARED, last=forest()),
    "linear pipeline": pipeline(*PREPARED, last=linear_model.Ridge(), target=AMOUNT),
    "ordinal pipeline": pipeline(
        ("passthrough", NUMBERS),
        (ORDINAL, ["plan"]),
        last=ensemble.HistGradientBoostingClassifier(max_iter=5),
        asked=ASKED,
    ),
    "XGBoost": boosted(xgb(), TWO, batch=1),
    "XGBoost of three": boosted(xgb(), THREE),
    "XGBoost's margins": boosted(xgb(objective="multi:softmax"), THREE),
    "XGBoost with no negative leaf": boosted(
        xgb(n_estimators=2, max_depth=1, base_score=0.1), (AMOUNT > -1).astype(int)
    ),
    "XGBoost regressor": boosted(xgb(xgboost.XGBRegressor), AMOUNT + 5),
    "XGBoost's Booster": boosted(xgb_booster(objective="binary:logistic"), AMOUNT > 1.8),
    "XGBoost's two sums": boosted(xgb_booster(objective="multi:softprob", num_class=2), TWO),
    "LightGBM": boosted(lgbm(), WORDS),
    "LightGBM with no ZipMap": boosted(lgbm(), ODD, zipmap=False),
    "LightGBM's categories": boosted(
        lgbm(min_data_per_group=5), YES, fitting={"categorical_feature": [3]}
    ),
    "LightGBM's forest": boosted(lgbm(**AS_A_FOREST), WORDS),
    "LightGBM's forest regressor": boosted(lgbm(lightgbm.LGBMRegressor, **AS_A_FOREST), AMOUNT),
    "LightGBM's forest in parts": boosted(
        lgbm(lightgbm.LGBMRegressor, **AS_A_FOREST), AMOUNT, split=3
    ),
    "LightGBM regressor": boosted(lgbm(lightgbm.LGBMRegressor), AMOUNT),
    "LightGBM's Booster": boosted(lgbm_booster(objective="multiclass", num_class=3), THREE),
}


def export(fit, folder):
    """Writes model.onnx."""
    with warnings.catch_warnings(action="ignore"):
        fitted = fit()
    (folder / "model.onnx").write_bytes(fitted.onnx)
    return fitted
