"""The settings' `examples`, as the requests that the hooks get."""

import base64
import csv
import io
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from torchcdk.builder.job import HookExample
from torchcdk.errors import BuildError, SettingsError
from torchcdk.spec import Spec
from torchcdk.tasks import TASKS
from torchcdk.text_files import decode, read_bytes

_MOST_IN_A_FILE = 200
_GAPS = {"", "na", "nan", "n/a", "#n/a", "<na>", "null", "none"}
_NUMBER = re.compile(r"-?(0|[1-9]\d*)([.,]\d+)?([eE][-+]?\d+)?")


def hook_examples(spec: Spec) -> Iterator[HookExample]:
    for place, path in enumerate(spec.examples):
        requests = hook_requests(path, spec)
        for number, request in enumerate(requests, start=1):
            label = f"the example {path.name}" + f" (request {number})" * (len(requests) > 1)
            yield HookExample(file=f"{place}/{path.name}", label=label, request=json.dumps(request))


def hook_requests(path: Path, spec: Spec) -> list[dict[str, Any]]:
    try:
        requests = list(itertools.islice(_requests_in(path, spec), _MOST_IN_A_FILE))
    except (ValueError, csv.Error) as error:
        raise BuildError(f"The example {path.name} cannot be read: {error}.") from None
    if not requests:
        raise BuildError(f"The example {path.name} holds no request.")
    return requests


def write_requests(
    examples: Sequence[HookExample], requests: Sequence[str], folder: Path
) -> list[Path]:
    """As JSON Lines, under the names of the files that they were made from."""
    lines: dict[Path, list[str]] = {}
    for example, request in zip(examples, requests, strict=True):
        lines.setdefault(folder / example.file, []).append(json.dumps(json.loads(request)))
    for file, content in lines.items():
        file.parent.mkdir()
        file.write_bytes("\n".join(content).encode())
    return list(lines)


def _requests_in(path: Path, spec: Spec) -> Iterator[dict[str, Any]]:
    field = spec.bare_field
    data, suffix = read_bytes(path), path.suffix.lower()
    try:
        text = decode(data, path).replace("\r\n", "\n")
    except SettingsError:
        if suffix in (".json", ".jsonl", ".txt", ".csv", ".tsv"):
            raise
        yield {field: base64.b64encode(data).decode()}
        return
    if suffix in (".csv", ".tsv"):
        yield from _csv_rows(text, spec)
    elif suffix in (".json", ".jsonl", ".ndjson") or (
        suffix != ".txt" and text.lstrip().startswith("{")
    ):
        for document in _documents(text):
            yield from _items(document, field, spec)
    else:
        yield {TASKS[spec.task].text_field or field: text.rstrip("\n")}


def _documents(text: str) -> list[Any]:
    with suppress(ValueError):
        return [json.loads(text, parse_constant=lambda _: None)]
    lines = filter(str.strip, text.split("\n"))
    return [json.loads(line, parse_constant=lambda _: None) for line in lines]


def _items(document: Any, field: str, spec: Spec) -> Iterator[dict[str, Any]]:
    """A batch's items, or else the one request."""
    items, columns = [document], None
    if isinstance(document, dict):
        if document.get("action") == "explain":
            del document["action"]
        columns, others = document.get("columns"), document.keys() - {"columns", "index"}
        if isinstance(document.get("instances"), list):
            items = document["instances"]
        elif spec.is_table and others in ({"data"}, {"inputs"}):
            items = [document[others.pop()]]
    if spec.is_table and len(items) == 1 and isinstance(rows := items[0], list):
        items = rows if any(isinstance(row, list | dict) for row in rows) else items
    names = columns or dict.fromkeys(one.name for given in spec.inputs for one in given.features)
    for item in items:
        if isinstance(item, dict) and "b64" not in item:
            yield item
        elif spec.is_table and isinstance(item, list):
            yield dict(zip(map(str, names), item, strict=True))
        else:
            yield {field: item} | ({"columns": columns} if columns else {})


def _csv_rows(text: str, spec: Spec) -> Iterator[dict[str, Any]]:
    def rows_by(delimiter: str) -> Iterator[list[str]]:
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        return (row for row in rows if any(map(str.strip, row)))

    def widths(delimiter: str) -> int:
        return max(map(len, itertools.islice(rows_by(delimiter), 1 + 4 * spec.is_table)), default=0)

    delimiter = max(",;\t|", key=widths)
    # A table may have a title above its header.
    rows = itertools.dropwhile(lambda row: len(row) < widths(delimiter), rows_by(delimiter))
    header = [name.strip() for name in next(rows, [])]
    reads_text = any(given.encoding == "text" for given in spec.inputs)
    columns = {one.name: one for given in spec.inputs for one in given.features}
    for row in rows:
        yield {
            name: cell
            if reads_text or (name in columns and cell.strip() in columns[name].categories)
            else _value(cell)
            for name, cell in zip(header, row, strict=False)
        }


def _value(cell: str) -> Any:
    word = cell.strip().lower()
    if word in _GAPS:
        return None
    is_json = word in ("true", "false") or _NUMBER.fullmatch(word)
    return json.loads(word.replace(",", ".")) if is_json else cell
