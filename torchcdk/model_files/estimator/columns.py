"""Follows each column of the inputs to the steps that use it, to learn what it may hold."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from torchcdk.errors import BuildError
from torchcdk.model_files.estimator.graph import (
    TREES,
    attributes,
    constants,
    is_sklearns,
    texts,
    values_of,
)
from torchcdk.model_files.onnx_model import ELEMENT_TYPES

_STRING, _BOOL, _FLOATS = 8, 9, (1, 10, 11)
_NAN_AS_INTEGER = -(2**63)
_GAPS_AS_TEXT = ("nan", "<NA>")
_SCALE = {"Scaler", "Add", "Sub", "Mul", "Div"}
_KEEP_COLUMNS = {"Identity", "Cast", "Reshape", "Where", *_SCALE}
_ENCODERS = ("OneHotEncoder", "LabelEncoder", "CategoryMapper")
_NUMBERED = {"cats_int64s", "keys_int64s", "keys_floats"}

_NO_BRANCH = (
    "scikit-learn's converter leaves out which branch of a tree a missing value takes (the "
    "manual's page on tables shows how to put that in)"
)
_NO_STEP = "no step of it deals with one"


@dataclass
class FileColumn:
    type: str
    """As the settings spell it, or `text`."""
    is_used: bool = False
    gap_fault: str = ""
    """Why a missing value would not get the answer that the model's own library gives."""
    stand_in: int | str | None = None
    """What stands for a missing value, where the type has no NaN."""
    categories: dict[str | float, None] = field(default_factory=dict)
    """Those that an encoder knows, in the file's order."""
    refuses_unknown: bool = False
    is_code: bool = False
    """Whether trees take its number for a category."""


class _Strand(NamedTuple):
    """A column on its way through the graph."""

    column: FileColumn
    has_gaps: bool = True
    is_scaled: bool = False


def file_inputs(model: Any) -> dict[str, list[FileColumn]]:
    """The columns of each input. Empty unless all are rows of a known width."""
    inputs, weights = {}, constants(model.graph)
    for value in (one for one in model.graph.input if one.name not in weights):
        tensor = value.type.tensor_type
        kind = "text" if tensor.elem_type == _STRING else ELEMENT_TYPES.get(tensor.elem_type)
        sizes = [size.dim_value for size in tensor.shape.dim]
        if not kind or len(sizes) != 2 or sizes[1] < 1:
            return {}
        inputs[value.name] = [FileColumn(kind) for _ in range(sizes[1])]
    _Walk(model, inputs)
    return inputs


def forgets_gaps(model: Any, node: Any) -> bool:
    """Whether these are scikit-learn's trees, which send every missing value the same way."""
    tracks = attributes(node).get("nodes_missing_value_tracks_true")
    return is_sklearns(model, node) and not (tracks and any(tracks.ints))


class _Walk:
    def __init__(self, model: Any, inputs: dict[str, list[FileColumn]]) -> None:
        self._model, self._constants = model, constants(model.graph)
        self._strands = {name: list(map(_Strand, columns)) for name, columns in inputs.items()}
        self._shuffled: set[str] = set()
        """The values whose strands are not just their columns, one for one."""
        self._tested = {
            node.input[0]
            for node in model.graph.node
            if node.op_type == "Cast" and attributes(node)["to"].i == _BOOL
        }
        for node in model.graph.node:
            if taken := [name for name in node.input if name in self._strands]:
                self._visit(node, taken)

    def _visit(self, node: Any, taken: list[str]) -> None:
        kind, strands = node.op_type, [one for name in taken for one in self._strands[name]]
        is_exact = self._shuffled.isdisjoint(taken)
        if kind == "Concat":
            is_exact = is_exact and len(taken) == len(node.input)
        elif kind in ("Gather", "ArrayFeatureExtractor") and node.input[1] in self._constants:
            places = values_of(self._constants[node.input[1]])
            is_exact = is_exact and all(abs(place) < len(strands) for place in places)
            strands = [strands[place] for place in places] if is_exact else strands
        elif kind == "Imputer":
            strands = list(_imputed(node, strands, is_exact))
        elif kind == "Cast" and attributes(node)["to"].i not in _FLOATS:
            _lose_gaps(strands, _NO_STEP)
        elif kind == "LabelEncoder" and node.output[0] in self._tested:
            # So skl2onnx writes an imputer of texts.
            [marker, *_] = _keys(node) or [None]
            for strand in strands:
                strand.column.stand_in = marker
            return
        elif kind not in _KEEP_COLUMNS or len(taken) > 1:
            self._use(node, strands, is_exact)
            return
        elif kind in _SCALE:
            strands = [strand._replace(is_scaled=True) for strand in strands]
        self._strands[node.output[0]] = strands
        if not is_exact:
            self._shuffled.add(node.output[0])

    def _use(self, node: Any, strands: list[_Strand], is_exact: bool) -> None:
        for column, _, is_scaled in strands:
            column.is_used = True
            if node.op_type in _ENCODERS and is_exact and not is_scaled:
                _encode(node, column)
            elif column.type == "text":
                raise BuildError(
                    f"The model gives free text to its step {node.op_type}, but a table's texts "
                    "can only be categories. Export the steps that follow the vectorizer."
                )
        if node.op_type in TREES:
            if forgets_gaps(self._model, node):
                _lose_gaps(strands, _NO_BRANCH)
            for place in _codes(node) if is_exact else ():
                strands[place].column.is_code = True
        elif node.op_type not in ("TreeEnsemble", "IsNaN"):
            _lose_gaps([one for one in strands if one.column.type != "text"], _NO_STEP)


def _lose_gaps(strands: list[_Strand], cause: str) -> None:
    for column, has_gaps, _ in strands:
        if has_gaps:
            column.gap_fault = cause


def _imputed(node: Any, strands: list[_Strand], is_exact: bool) -> Iterator[_Strand]:
    given = attributes(node)
    of_floats, of_integers = given.get("replaced_value_float"), given.get("replaced_value_int64")
    for place, strand in enumerate(strands):
        if is_exact and of_integers and of_integers.i == _NAN_AS_INTEGER:
            values = given["imputed_value_int64s"].ints
            strand.column.stand_in = values[place % len(values)]
        elif not (of_floats and math.isnan(of_floats.f)):
            yield strand
            continue
        yield strand._replace(has_gaps=False)


def _keys(node: Any) -> tuple[str, ...]:
    names = ("cats_strings", "keys_strings", "classes_strings")
    return texts(key for one in node.attribute if one.name in names for key in one.strings)


def _encode(node: Any, column: FileColumn) -> None:
    given, keys = attributes(node), _keys(node)
    if node.op_type == "OneHotEncoder":
        takes_unknown = "zeros" not in given or bool(given["zeros"].i)
    else:
        takes_unknown = any(name.startswith("default_") for name in given)
    column.refuses_unknown |= not takes_unknown
    if column.type != "text":
        lists = (given[name] for name in given.keys() & _NUMBERED)
        column.categories |= dict.fromkeys(key for one in lists for key in one.ints or one.floats)
        return

    # The encoders sort a missing value last, and the converter writes it as text.
    gap = keys[-1] if keys and keys[-1] in _GAPS_AS_TEXT else None
    numbers = given["values_int64s"].ints if "values_int64s" in given else ()
    if gap and numbers and numbers[-1] == len(keys) - 1:
        # An OrdinalEncoder gives NaN for it, and the file a number.
        keys, column.gap_fault = keys[:-1], _NO_STEP
    elif column.stand_in is None and not gap and "None" in keys[-1:]:
        column.gap_fault = _NO_STEP  # Python's None, or a real category
    elif column.stand_in is None and (gap or takes_unknown):
        column.stand_in = gap or ""
    column.categories |= dict.fromkeys(keys)


def _codes(node: Any) -> set[int]:
    given = attributes(node)
    splits = zip(given["nodes_modes"].strings, given["nodes_featureids"].ints, strict=True)
    return {place for mode, place in splits if mode == b"BRANCH_EQ"}
