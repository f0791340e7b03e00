"""A table task's columns, as lambda_src/inputs/table/table.cpp reads them."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from torchcdk.spec import Category, Column, Spec

_NO_PLACE = -1


def table_file(spec: Spec) -> bytes:
    keep = spec.task_keys["keep"]
    needed = [column.name for given in spec.inputs for column in given.features]
    places = {name: place for place, name in enumerate(dict.fromkeys([*needed, *keep]))}
    inputs = [
        {
            "type": given.type,
            "shape": given.shape,
            "columns": [{"name": places[one.name]} | _column(one) for one in given.features],
        }
        for given in spec.inputs
    ]
    table = {"names": list(places), "keep": [places[name] for name in keep], "inputs": inputs}
    return (json.dumps(table, ensure_ascii=False) + "\n").encode()


def _column(column: Column) -> dict[str, Any]:
    scaling = {"mean": column.mean, "stddev": column.stddev}
    gaps = {"fill": "NaN"} if column.passes_gaps else {}  # JSON has no such number
    if not column.categories:
        return scaling | {"fill": None if column.fill is None else float(column.fill)} | gaps
    index: dict[Category, float] = dict.fromkeys(column.categories, _NO_PLACE)
    index |= {category: place for place, category in enumerate(column.encoded)}
    if column.encode == "value":
        index = {category: float(category or 0) for category in index}
    listed = {category: place for category, place in index.items() if category is not None}
    meanings = defaultdict(list)
    for category, place in listed.items():
        for spelling in set(_spellings(category)):
            meanings[spelling].append(place)
    return scaling | {
        "fill": index.get(column.fill, None if column.fill is None else _NO_PLACE),
        **gaps,
        "exact": {str(category): place for category, place in listed.items()} or {"": index[None]},
        "folded": {text: found[0] for text, found in sorted(meanings.items()) if len(found) == 1},
        "numbered": [[float(one), at] for one, at in listed.items() if not isinstance(one, str)],
        "ignores_unknown": column.unknown == "ignore",
        "is_one_hot": column.is_one_hot,
        "width": column.width,
    }


def _spellings(category: Category) -> Iterator[str]:
    """The function lowers only ASCII letters, so it is given each case of the others."""
    text = str(category).strip()
    for cased in (text, text.lower(), text.upper(), text.title()):
        for form in ("NFC", "NFD"):
            yield unicodedata.normalize(form, cased).encode().lower().decode()
    if category in (0, 1):
        yield "true" if category else "false"
