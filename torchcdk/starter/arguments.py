"""Finds a model's plain arguments, and their defaults, without running any of it."""

import ast
import json
import math
import pickletools
from collections.abc import Iterator
from pathlib import Path

from torchcdk.fitting.scalars import number_of
from torchcdk.model_files.formats import ModelFormat
from torchcdk.model_files.onnx_model import ELEMENT_TYPES, load_onnx
from torchcdk.starter.inspection import ModelInput, members

_MOST_VALUES = 4  # an ONNX file with a larger initializer among its inputs lists all its weights


def plain_arguments(model: Path, found: ModelFormat, model_file: Path | None) -> list[ModelInput]:
    """Those that `declared_inputs` does not give."""
    try:
        if found is ModelFormat.ONNX:
            return _with_initializers(model)
        if found is ModelFormat.TORCHSCRIPT:
            return list(_of_forward(*_scripted_class(model)))
        return list(_of_forward(model_file.read_bytes(), None)) if model_file else []
    except (LookupError, SyntaxError, ValueError):
        return []


def _scripted_class(model: Path) -> tuple[bytes, str]:
    """The code that holds the outermost class, and its name."""
    steps = pickletools.genops(members(model, r"data\.pkl")[0])
    module, name = next(str(named) for step, named, _ in steps if step.name == "GLOBAL").split()
    return members(model, rf"code/{module.replace('.', '/')}\.py")[0], name


def _of_forward(code: bytes, name: str | None) -> Iterator[ModelInput]:
    """Of the class `name`, or else of the last one."""
    forward = [
        method.args
        for one in ast.parse(code).body
        if isinstance(one, ast.ClassDef) and name in (None, one.name)
        for method in one.body
        if isinstance(method, ast.FunctionDef) and method.name == "forward"
    ][-1]
    required = [None] * (len(forward.args) - len(forward.defaults))
    defaults = [*required, *forward.defaults, *forward.kw_defaults]
    for argument, default in zip([*forward.args, *forward.kwonlyargs], defaults, strict=True):
        value = _constant(default)
        declared = ast.unparse(argument.annotation) if argument.annotation else type(value).__name__
        if kind := number_of(declared):
            written = "null" if value is None else json.dumps(value)
            yield ModelInput(argument.arg, kind, (), written if default else None)


def _constant(default: ast.expr | None) -> object:
    try:
        return default and ast.literal_eval(default)
    except ValueError:
        return None


def _with_initializers(model: Path) -> list[ModelInput]:
    if (loaded := load_onnx(model)) is None:
        return []
    from onnx.numpy_helper import to_array

    names = {value.name for value in loaded.graph.input}
    valued = [one for one in loaded.graph.initializer if one.name in names]
    if any(math.prod(one.dims) > _MOST_VALUES for one in valued):
        return []
    return [
        ModelInput(
            one.name,
            ELEMENT_TYPES[one.data_type],
            tuple(one.dims),
            json.dumps(to_array(one).tolist()),
        )
        for one in valued
    ]
