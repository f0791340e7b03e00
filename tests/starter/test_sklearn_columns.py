import joblib
import numpy as np
import pytest
from sklearn import preprocessing as steps
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from tests.tasks.customers import customers
from torchcdk import columns_from_sklearn
from torchcdk.cli import main
from torchcdk.errors import TorchCdkError
from torchcdk.reference.table_rows import encode
from torchcdk.sources.opening import load_spec

TABLE = customers(50).drop(columns="id")


def test_the_printed_columns_encode_as_the_steps_do(workshop, tmp_path, capsys):
    ordinal = steps.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    constant = SimpleImputer(strategy="constant", fill_value="none given")
    fitted = make_column_transformer(
        (make_pipeline(steps.RobustScaler(), SimpleImputer(), steps.MaxAbsScaler()), ["income"]),
        (make_pipeline(SimpleImputer(), steps.StandardScaler(with_mean=False)), ["floor", "Age"]),
        (make_pipeline(ordinal, steps.StandardScaler(with_std=False)), ["region"]),
        (make_pipeline(constant, steps.OneHotEncoder(drop="first")), ["size"]),
        (steps.StandardScaler(), []),
        remainder="passthrough",
    ).fit(TABLE)
    joblib.dump(fitted, tmp_path / "steps.joblib")
    assert main(["columns", str(tmp_path / "steps.joblib")]) == 0
    spec = load_spec(workshop.settings("handler: table_regressor\n" + capsys.readouterr().out))
    table = TABLE.replace({"EU": "unseen"})
    found = [encode(spec.inputs[0].features, row) for row in table.to_dict("records")]
    np.testing.assert_allclose(found, fitted.transform(table).astype(float), atol=1e-9)


@pytest.mark.parametrize(
    ("step", "column", "cause"),
    [
        (steps.PolynomialFeatures(), "Age", r"polynomialfeatures \(PolynomialFeatures\)"),
        (steps.FunctionTransformer(np.log1p), "Age", "FunctionTransformer"),
        (SimpleImputer(add_indicator=True), "income", "add_indicator"),
        (steps.MinMaxScaler(clip=True), "Age", "clip"),
        (steps.OneHotEncoder(max_categories=2), "region", "infrequent"),
        (steps.OrdinalEncoder(), "floor", "has gaps"),
        (make_pipeline(steps.OneHotEncoder(), steps.MaxAbsScaler()), "region", "follows a OneHot"),
        (make_pipeline("passthrough", steps.StandardScaler()), "Age", "does not record"),
    ],
)
def test_a_step_that_cannot_be_expressed_is_named(step, column, cause):
    with pytest.raises(TorchCdkError, match=cause):
        columns_from_sklearn(make_column_transformer((step, [column])).fit(TABLE))


def test_a_pipeline_of_only_a_model_is_refused():
    fitted = make_pipeline(LinearRegression()).fit(TABLE[["Age"]], TABLE["Age"])
    with pytest.raises(TorchCdkError, match="LinearRegression"):
        columns_from_sklearn(fitted)
