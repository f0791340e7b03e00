"""The `columns` of a fitted model that has no steps before it."""

import json
import math
from itertools import pairwise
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
    columns = _columns(booster.feature_names or ())
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    saved = trees.get("gbtree", trees)["model"].get("cats", {}).get("enc")  # since XGBoost 3.1
    lost = []
    for place, (column, kind) in enumerate(zip(columns, booster.feature_types or (), strict=False)):
        if kind != "c":
            continue
        if saved and (categories := _xgboost_categories(saved[place])):
            column |= {"categories": categories, "encode": "index"}
        else:
            lost.append(column["name"])
    if lost:
        raise TorchCdkError(
            f"These columns had pandas' category type: {', '.join(lost)}. Write `columns` by "
            "hand, and give each of those its `categories` in pandas' order, with `encode: index`."
        )
    return columns or None


def _xgboost_categories(saved: dict[str, Any]) -> list[Any]:
    """Empty for texts beyond ASCII, which XGBoost cuts short as it saves them."""
    values: list[int] = saved["values"]
    if "offsets" not in saved:
        return values
    if not all(0 <= byte < 128 for byte in values):
        return []
    return [bytes(values[start:end]).decode() for start, end in pairwise(saved["offsets"])]
