"""Finds a column among a row's keys or a header's names, as the function does."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

_SEPARATORS = r"[\s_\-./:]+"


def _without_case(name: str) -> str:
    return name.strip().removeprefix("# ").lower().replace(" ", "_")


def _without_separators(name: str) -> str:
    """But for those between two digits."""
    parts = re.split(rf"(?<=\d){_SEPARATORS}(?=\d)", _without_case(name))
    return "_".join(re.sub(_SEPARATORS, "", part) for part in parts)


def _as_identifier(name: str) -> str:
    """As skl2onnx names a column's input."""
    return re.sub(r"[^\w+]|^(?=[0-9])", "_", name.strip().lower())


def place_of(name: str, keys: Iterable[object], names: Iterable[str] = ()) -> int | None:
    """A key that is exactly one of the other `names` belongs to that one."""
    others = set(names) - {name}
    free = [(place, str(key)) for place, key in enumerate(keys) if str(key) not in others]
    folds = (str, _without_case, _without_separators)
    pairs = [*((fold, fold(name)) for fold in folds), (_as_identifier, name.lower())]
    return next((at for fold, wanted in pairs for at, key in free if fold(key) == wanted), None)


def cells_of(row: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Those of the columns that the row has."""
    values, wanted = list(row.values()), list(names)
    exact = {key: place for place, key in enumerate(row)}
    places = {name: exact[name] if name in row else place_of(name, row, wanted) for name in wanted}
    return {name: values[place] for name, place in places.items() if place is not None}
