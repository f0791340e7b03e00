"""A table's rows as the settings' `columns` encode them, and as example files hold them."""

import csv
import io
import itertools
import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from torchcdk.reference.column_names import cells_of, place_of
from torchcdk.spec import Category, Column, Spec
from torchcdk.text_files import read_text

Row = dict[str, Any]

_GAPS = {"", "na", "nan", "n/a", "#n/a", "<na>", "null", "none"}
_MOST_ROWS = 200
_MOST_ABOVE_HEADER = 50


def encode(columns: Sequence[Column], row: Row) -> list[float]:
    """Raises ValueError if the function would refuse the row."""
    values: list[float] = []
    cells = cells_of(row, (column.name for column in columns))
    for column in columns:
        cell = cells.get(column.name)
        text = cell.strip() if isinstance(cell, str) else "" if cell is None else json.dumps(cell)
        known = _category(column, text)
        if not known and text.lower() in _GAPS:
            if column.fill is None and None not in column.categories:
                raise ValueError(f'the column "{column.name}" is missing, and has no `fill`')
            if column.passes_gaps:
                values.append(math.nan)
                continue
            known = [column.fill]
        elif not known and column.categories and column.unknown == "error":
            raise ValueError(f'the column "{column.name}" is none of its `categories`')

        if column.is_one_hot:
            values += [float(one in known) for one in column.encoded]
            continue
        if column.categories and column.encode == "index":
            number = next((n for n, one in enumerate(column.categories) if one in known), -1.0)
        else:
            number = float(known[0] or 0) if known else _number(column, text)
        values.append((number - column.mean) / column.stddev)
    return values


def _number(column: Column, text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float({"true": "1", "false": "0"}.get(text.lower(), text))):
            return number
    raise ValueError(f'the column "{column.name}" is not a plain number')


def _category(column: Column, text: str) -> list[Category]:
    """The one that the text names, or none."""
    listed = [one for one in column.categories if one is not None]
    exact: list[Category] = [one for one in listed if str(one) == text]
    alike: list[Category] = [one for one in listed if str(one).strip().lower() == text.lower()]
    with suppress(ValueError):
        number = _number(column, text)
        alike += [one for one in listed if one == number and one not in alike]
    return exact[:1] or (alike if len(alike) == 1 else [])


def example_rows(spec: Spec, path: Path) -> Iterator[Row]:
    """The first rows of a file of JSON, JSON Lines or CSV."""
    text = read_text(path)
    names = list(dict.fromkeys(one.name for given in spec.inputs for one in given.features))
    if not text.lstrip().startswith(("{", "[")):
        return itertools.islice(_csv_rows(text, names), _MOST_ROWS)
    try:
        documents = [json.loads(text, parse_constant=lambda _: None)]
    except ValueError:
        lines = filter(str.strip, text.split("\n"))
        documents = [json.loads(line, parse_constant=lambda _: None) for line in lines]
    rows = (row for document in documents for row in _json_rows(document, names))
    return itertools.islice(rows, _MOST_ROWS)


def _json_rows(value: Any, names: list[str]) -> Iterator[Row]:
    if isinstance(value, dict):
        inner = (value.get(key) for key in ("instances", "data", "inputs"))
        held = next((one for one in inner if isinstance(one, list | dict)), None)
        yield from [value] if held is None else _json_rows(held, value.get("columns", names))
    elif any(isinstance(item, list | dict) for item in value):
        yield from (row for item in value for row in _json_rows(item, names))
    else:
        yield dict(zip(map(str, names), value, strict=True))


def _csv_rows(text: str, names: list[str]) -> Iterator[Row]:
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = (row for row in reader if any(map(str.strip, row)))
        for header in itertools.islice(rows, _MOST_ABOVE_HEADER):
            if all(place_of(name, header) is not None for name in names):
                for row in rows:
                    cells = (re.sub(r"^(-?\d+),(\d+)$", r"\1.\2", cell) for cell in row)
                    yield dict(zip(map(str.strip, header), cells, strict=False))
                return
    raise ValueError(f"it has no header with the columns {', '.join(names)}")
