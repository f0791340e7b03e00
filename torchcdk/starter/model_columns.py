"""The `columns` of a fitted model that has no steps before it."""

import math
from typing import Any

from torchcdk.errors import TorchCdkError


def model_columns(model: Any) -> list[dict[str, Any]] | None:
    """None unless it is a model that was fitted on a DataFrame."""
    library = type(model).__module__.partition(".")[0]
    if library == "lightgbm":
        return _of_lightgbm(getattr(model, "booster_", model))
    if library == "xgboost":
        return _of_xgboost(model.get_booster() if hasattr(model, "get_booster") else model)
    if library != "sklearn" or hasattr(model, "transform") or hasattr(model, "steps"):
        return None
    has_gaps = type(model).__name__.startswith("HistGradientBoosting")
    return _columns(getattr(model, "feature_names_in_", ()), has_gaps=has_gaps) or None


def _columns(names: Any, *, has_gaps: bool = True) -> list[dict[str, Any]]:
    return [{"name": str(name)} | ({"fill": math.nan} if has_gaps else {}) for name in names]


def _of_lightgbm(booster: Any) -> list[dict[str, Any]] | None:
    if booster.pandas_categorical is None:
        return None
    columns, lists = _columns(booster.feature_name()), booster.pandas_categorical
    given = booster.params
    places = sorted(given.get("categorical_column") or given.get("categorical_feature") or ())
    if lists and len(lists) != len(places):
        raise TorchCdkError(
            "This model does not show which of its columns had pandas' category type. Write their "
            f"`categories` by hand, with `encode: index`. They are, in order: {lists}."
        )
    for place, categories in zip(places, lists, strict=False):
        listed = [one.item() if hasattr(one, "item") else one for one in categories]
        columns[place] |= {"categories": listed, "encode": "index", "unknown": "ignore"}
    return columns


def _of_xgboost(booster: Any) -> list[dict[str, Any]] | None:
    kinds = zip(booster.feature_names or (), booster.feature_types or (), strict=False)
    if coded := [name for name, kind in kinds if kind == "c"]:
        raise TorchCdkError(
            f"These columns had pandas' category type: {', '.join(coded)}. Write `columns` by "
            "hand, and give each of those its `categories` in pandas' order, with `encode: index`."
        )
    return _columns(booster.feature_names or ()) or None
