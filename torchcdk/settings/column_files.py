"""An input's `columns`, where a file holds their names."""

import csv
from collections import Counter
from pathlib import Path
from typing import Any

from torchcdk.settings.document import Mistake, Place
from torchcdk.settings.paths import named_file
from torchcdk.text_files import read_text


def with_column_files(data: dict[str, Any], folder: Path) -> dict[str, Any]:
    given = data.get("input")
    if isinstance(given, list):
        return data | {"input": [_listed(one, folder, ("input", n)) for n, one in enumerate(given)]}
    return data | {"input": _listed(given, folder, ("input",))} if given else data


def _listed(keys: dict[str, Any], folder: Path, place: Place) -> dict[str, Any]:
    place = (*place, "columns")
    if not (file := named_file(folder, keys.get("columns"), place)):
        return keys
    lines = [line for line in read_text(file).split("\n") if line.strip()]
    is_table = file.suffix.lower() in (".csv", ".tsv") or len(lines) == 1
    names = [name.strip() for name in (_header(lines) if is_table and lines else lines)]
    while names and not names[-1]:  # a spreadsheet's empty columns
        names.pop()
    if not names:
        raise Mistake(place, f"{file} holds no names.")
    if "" in names:
        raise Mistake(
            place,
            f"In {file}, column {names.index('') + 1} has no name. If that is pandas' index, save "
            "the file with `index=False`.",
        )
    for name, count in Counter(names).items():
        if count > 1:
            raise Mistake(place, f"{file} names the column `{name}` twice.")
    return keys | {"columns": names}


def _header(lines: list[str]) -> list[str]:
    """Its delimiter is the one that gives the most names. Excel may put a `sep=` line above it."""
    first = lines[1 if lines[0].lower().startswith("sep=") and lines[1:] else 0]
    readers = (csv.reader([first], delimiter=one, skipinitialspace=True) for one in "\t;|,")
    return max((next(reader) for reader in readers), key=len)
