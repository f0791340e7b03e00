"""A table's `input` as YAML, and the first settings for an estimator's ONNX file."""

import json
import math
import textwrap
from typing import Any

from torchcdk.sources.estimator import Estimator

_WIDTH = 100


def estimator_lines(estimator: Estimator) -> tuple[list[str], str]:
    """The settings' lines, and advice."""
    lines = [f"handler: {estimator.handler}", "# Columns to copy into each reply:", "# keep: [id]"]
    if estimator.handler == "table_classifier":
        lines += ["# The classes' names, if the model knows only numbers:", "# labels: [ham, spam]"]
    if estimator.names_columns:
        note = "# The file brings its columns. `torchcdk columns` prints them as `input`, to edit."
        return [*lines, note], "It takes a table's rows, and names their columns."
    entries = estimator.input_keys()
    lines += [
        "# Replace f0, f1 and so on with the columns' names, in the order of the training.",
        "# `columns: FILE` takes them from a CSV file's header, or from a file with one on a line.",
        "# `torchcdk columns model.joblib` prints them for a model that was fitted on a DataFrame.",
        *input_lines(entries),
    ]
    advice = "It takes a table's rows, but has no names for their columns: fill in `columns`."
    columns = [column for own in estimator.inputs.values() for column in own]
    if codes := [f"f{place}" for place, column in enumerate(columns) if column.is_code]:
        advice += (
            f" It takes {', '.join(codes)} for categories: where those had pandas' category type, "
            "list their `categories`, with `encode: index`."
        )
    return lines, advice


def input_lines(entries: list[dict[str, Any]]) -> list[str]:
    if len(entries) > 1:
        return ["input:", *(f"  - {_flow(entry)}" for entry in entries)]
    keys = {key: value for key, value in entries[0].items() if key != "argument"}
    columns = keys.pop("columns")
    if all(column.keys() <= {"name", "fill"} for column in columns):
        fills = [column.get("fill") for column in columns]
        if len(set(map(repr, fills))) == 1 and not isinstance(fills[0], str | bool):
            keys |= {} if fills[0] is None else {"fill": fills[0]}
            columns = [column["name"] for column in columns]
    lines = ["input:", *(f"  {_pair(key, value)}" for key, value in keys.items())]
    if isinstance(columns[0], dict):
        return [*lines, "  columns:", *(f"    - {_flow(column)}" for column in columns)]
    # Only the spaces between two names may become line breaks.
    names = ", ".join(_flow(name).replace(" ", "\0") for name in columns)
    wrapped = textwrap.wrap(
        f"  columns: [{names}]",
        _WIDTH,
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [*lines, *(line.replace("\0", " ") for line in wrapped)]


def _pair(key: str, value: object) -> str:
    return f"{key}: {value if key in ('type', 'encode', 'unknown') else _flow(value)}"


def _flow(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(map(_pair, value, value.values())) + "}"
    if isinstance(value, float) and math.isnan(value):
        return ".nan"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    return json.dumps(value, ensure_ascii=False)
