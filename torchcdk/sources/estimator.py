"""The settings that an ONNX file from scikit-learn, XGBoost or LightGBM brings."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from torchcdk.model_files.estimator.columns import FileColumn, file_inputs
from torchcdk.model_files.estimator.graph import classes_of, has_several_labels, load_estimator
from torchcdk.model_files.formats import ModelFormat
from torchcdk.settings.document import Mistake
from torchcdk.settings.naming import source_format
from torchcdk.settings.source import Source
from torchcdk.tasks import TASKS

Keys = dict[str, Any]


class Estimator:
    def __init__(self, model: Any) -> None:
        self.inputs = file_inputs(model)
        has_classes = classes_of(model.graph) and not has_several_labels(model.graph)
        self.handler = "table_classifier" if has_classes else "table_regressor"

    @classmethod
    def of(cls, file: Path | None) -> "Estimator | None":
        """None unless it is such a file, and takes rows."""
        is_onnx = file and source_format(file) is ModelFormat.ONNX and file.is_file()
        model = load_estimator(file) if file and is_onnx else None
        return found if model and (found := cls(model)).inputs else None

    @property
    def names_columns(self) -> bool:
        """As it does if it was exported with a DataFrame."""
        columns = [one for own in self.inputs.values() for one in own]
        return len(columns) == len(self.inputs) and (len(columns) > 1 or columns[0].type == "text")

    def input_keys(self) -> list[Keys]:
        """A column with no name of its own is f0, f1 and so on."""
        entries, count = [], 0
        for name, own in self.inputs.items():
            names = [name] if self.names_columns else [f"f{count + n}" for n in range(len(own))]
            count += len(own)
            if any(column.is_used for column in own):
                kind = "long" if own[0].type == "text" else own[0].type
                columns = list(map(_column_keys, names, own))
                entries.append({"argument": name, "type": kind, "columns": columns})
        return entries


def _column_keys(name: str, column: FileColumn) -> Keys:
    keys: Keys = {"name": name}
    if not column.gap_fault and column.type in ("float", "double"):
        keys["fill"] = math.nan
    elif column.stand_in is not None and not column.gap_fault:
        keys["fill"] = column.stand_in
    if column.type == "text" and not column.is_used:
        keys |= {"fill": "", "categories": [""], "encode": "index", "unknown": "ignore"}
    elif column.type == "text":
        categories = column.categories | dict.fromkeys([keys["fill"]] if "fill" in keys else [])
        keys |= {"categories": list(categories), "encode": "index"}
        keys |= {} if column.refuses_unknown else {"unknown": "ignore"}
    elif column.refuses_unknown and column.categories:
        listed = [one for one in column.categories if one == one]
        keys |= {"categories": listed, "encode": "value"}
    return keys


def with_columns(source: Source, written: Keys) -> Source:
    """For settings that do not say what a request holds."""
    handler = written.get("handler")
    if written.keys() & {"input", "signature"} or (handler and not TASKS[handler].reads_rows):
        return source
    if not (estimator := Estimator.of(source.path)):
        return source
    if not estimator.names_columns:
        count = sum(map(len, estimator.inputs.values()))
        raise Mistake(
            ("source",),
            f"This model does not name its {count} columns. Add `handler: {estimator.handler}` "
            "and `input: {columns: [...]}`, with their names in the order of its training.",
        )
    keys = {"handler": estimator.handler, "input": estimator.input_keys()}
    return replace(source, keys=source.keys | keys)
