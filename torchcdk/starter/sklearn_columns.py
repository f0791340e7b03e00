"""Writes a table task's `columns` from fitted scikit-learn steps, which it knows by their names."""

from collections.abc import Callable
from typing import Any

from torchcdk.errors import TorchCdkError
from torchcdk.starter.model_columns import model_columns

Entry = dict[str, Any]


class _Inexpressible(Exception):
    """What a step does that `columns` cannot say."""


def columns_from_sklearn(fitted: Any) -> list[Entry]:
    """The value for `input.columns`, from a ColumnTransformer or a Pipeline that holds one.

    It must have been fitted on a DataFrame. A model at the end of a Pipeline is passed over, and
    one on its own, also from XGBoost or LightGBM, gives the columns that it was fitted on.
    Raises TorchCdkError, naming the step, for one that `columns` cannot express.
    """
    if own := model_columns(fitted):
        return own
    if _kind(fitted) == "Pipeline" and not hasattr(fitted, "transform"):
        fitted = fitted[:-1] if len(fitted) > 1 else fitted[0]
    if not hasattr(fitted, "feature_names_in_"):
        raise TorchCdkError(
            f"This {type(fitted).__name__} knows no column names. Give a scikit-learn "
            "ColumnTransformer or Pipeline that was fitted on a DataFrame."
        )
    return _apply(fitted, [{"name": str(name)} for name in fitted.feature_names_in_], "")


def _kind(step: Any) -> str | None:
    """None for another library's class, or a user's own, which may do anything."""
    return type(step).__name__ if type(step).__module__.startswith("sklearn.") else None


def _apply(step: Any, columns: list[Entry], path: str) -> list[Entry]:
    if step is None or step == "passthrough":
        return columns
    columns = [dict(column) for column in columns]
    try:
        if _kind(step) == "Pipeline":
            for name, inner in step.steps:
                columns = _apply(inner, columns, f"{path}/{name}")
            return columns
        if _kind(step) == "ColumnTransformer":
            return _side_by_side(step, columns, path)
        if _kind(step) == "FunctionTransformer" and step.func is None:
            return columns
        if _kind(step) not in _STEPS:
            raise _Inexpressible(f"only these can be: {', '.join(_STEPS)}")
        if any("categories" in one and one.get("encode") != "index" for one in columns):
            raise _Inexpressible("it follows a OneHotEncoder")
        for place, column in enumerate(columns):
            _STEPS[type(step).__name__](step, place, column)
    except _Inexpressible as cause:
        name = f" {path.lstrip('/')}" if path else ""
        raise TorchCdkError(
            f"The step{name} ({type(step).__name__}) cannot be written as `columns`: {cause}. "
            "Leave it out, or move its work into the model."
        ) from None
    return columns


def _side_by_side(step: Any, columns: list[Entry], path: str) -> list[Entry]:
    if step.transformer_weights:
        raise _Inexpressible("it has transformer_weights")
    names = list(getattr(step, "feature_names_in_", ()))
    if len(names) != len(columns):
        raise _Inexpressible("it did not get the DataFrame's own columns")
    made = []
    for name, inner, _ in step.transformers_:
        span = step.output_indices_[name]
        if span.start < span.stop:
            taken = [columns[names.index(one)] for one in getattr(inner, "feature_names_in_", ())]
            made += _apply(inner, taken, f"{path}/{name}")
            if not taken:
                raise _Inexpressible(f"its step {name} does not record which columns it takes")
    return made


def _plain(value: Any) -> Any:
    """As YAML can hold it, with None for each of pandas' missing values."""
    value = value.item() if hasattr(value, "item") else value
    if type(value).__name__ == "NAType" or value != value:
        return None
    if not isinstance(value, bool | int | float | str | None):
        raise _Inexpressible(f"it holds a {type(value).__name__}, and not a number or a text")
    return value


def _impute(step: Any, place: int, column: Entry) -> None:
    fill = _plain(step.statistics_[place])
    if step.add_indicator or _plain(step.missing_values) is not None:
        raise _Inexpressible("it has add_indicator, or missing_values other than NaN")
    if fill is None:
        raise _Inexpressible(f"it saw no value of {column['name']}")
    if "categories" in column:
        raise _Inexpressible("it follows an encoder")
    if "mean" in column:
        fill = fill * column["stddev"] + column["mean"]
    column.setdefault("fill", fill)


def _scale(step: Any, place: int, column: Entry) -> None:
    if getattr(step, "clip", False):
        raise _Inexpressible("it has clip")
    scales = None if getattr(step, "with_std", True) is False else step.scale_
    mean, stddev = 0.0, 1.0 if scales is None else float(scales[place])
    if _kind(step) == "MinMaxScaler":
        mean, stddev = float(-step.min_[place] / stddev), 1 / stddev
    elif getattr(step, "with_mean", False):
        mean = float(step.mean_[place])
    elif getattr(step, "with_centering", False):
        mean = float(step.center_[place])
    column["mean"] = column.get("mean", 0) + mean * column.get("stddev", 1)
    column["stddev"] = column.get("stddev", 1) * stddev


def _encode(step: Any, place: int, column: Entry) -> None:
    if "mean" in column or "categories" in column:
        raise _Inexpressible("it follows a scaler or another encoder")
    rare = getattr(step, "infrequent_categories_", None)
    if rare is not None and rare[place] is not None:
        raise _Inexpressible("it groups infrequent categories")
    categories = column["categories"] = [_plain(one) for one in step.categories_[place]]
    if categories.count(None) > 1:
        raise _Inexpressible("it tells None from NaN")
    if step.handle_unknown != "error":
        column["unknown"] = "ignore"
    elif column.get("fill") not in categories:
        column.pop("fill", None)  # scikit-learn refuses such a row too

    if _kind(step) == "OrdinalEncoder":
        column["encode"] = "index"
        if step.handle_unknown != "error" and step.unknown_value != -1:
            raise _Inexpressible("its unknown_value is not -1")
        if None in categories:
            raise _Inexpressible(f"{column['name']} has gaps; put a SimpleImputer before it")
    elif step.drop_idx_ is not None and step.drop_idx_[place] is not None:
        column["drop"] = categories[step.drop_idx_[place]]
        if column["drop"] is None or len(categories) == 1:
            raise _Inexpressible(f"it drops the missing or the only category of {column['name']}")


_STEPS: dict[str, Callable[[Any, int, Entry], None]] = {
    "SimpleImputer": _impute,
    **dict.fromkeys(("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"), _scale),
    **dict.fromkeys(("OneHotEncoder", "OrdinalEncoder"), _encode),
}
