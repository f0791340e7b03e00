"""Operators that the TorchScript exporter converts wrongly, or too vaguely to go on from."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from onnx import TensorProto
from torch.onnx._internal.torchscript_exporter import (
    symbolic_helper,
    symbolic_opset9,
    symbolic_opset10,
    symbolic_opset11,
    symbolic_opset13,
    symbolic_opset16,
    symbolic_opset18,
)
from torch.onnx._internal.torchscript_exporter._type_utils import JitScalarType
from torch.onnx._internal.torchscript_exporter.utils import (
    register_custom_op_symbolic,
    unregister_custom_op_symbolic,
)

from torchcdk.builder.engines.onnxruntime import formulas

Symbolic = Callable[..., Any]


@contextmanager
def registered(opset: int) -> Iterator[None]:
    # Left alone, `//` would round negative quotients up.
    floor_divide = _of_floats(formulas.floor_divide, symbolic_opset10._floor_divide)
    symbolics: dict[str, Symbolic] = {
        "floor_divide": floor_divide,
        "floordiv": floor_divide,
        "div": _divide,
        "remainder": _of_floats(formulas.remainder, symbolic_opset11.remainder),
        "atan2": _of_floats(formulas.atan2, symbolic_opset9.atan2),
        "__rshift_": _shift_right,
        "bitwise_right_shift": _shift_right,
        "any": _of_truths(symbolic_opset9._any),
        "all": _of_truths(symbolic_opset9._all),
        "embedding": _embedding,
        "embedding_bag": _with_ids(1, symbolic_opset18.embedding_bag),
        "index_select": _with_ids(2, symbolic_opset9.index_select),
        "gather": _with_ids(2, symbolic_opset11.gather),
        "scatter": _with_ids(2, symbolic_opset11.scatter),
        "scatter_add": _with_ids(2, symbolic_opset16.scatter_add),
        "one_hot": _one_hot,
        "sort": _sort,
        "argsort": lambda graph, *arguments: _sort(graph, *arguments)[1],
        "cosine_similarity": _cosine_similarity,
        "hardshrink": _keeping_nan(symbolic_opset9.hardshrink),
        "softshrink": _keeping_nan(symbolic_opset9.softshrink),
        "unflatten": _unflatten,
    }
    for name, symbolic in symbolics.items():
        register_custom_op_symbolic(f"aten::{name}", symbolic, opset)
    try:
        yield
    finally:
        for name in symbolics:
            unregister_custom_op_symbolic(f"aten::{name}", opset)


def _op(graph: Any, kind: str, *inputs: Any, **attributes: int) -> Any:
    if kind == "Constant":
        dtype = torch.float64 if isinstance(inputs[0], float) else torch.int64
        return graph.op(kind, value_t=torch.tensor(inputs[0], dtype=dtype))
    return graph.op(kind, *inputs, **{f"{name}_i": value for name, value in attributes.items()})


def _sample(value: Any) -> torch.Tensor | float | None:
    """Something that is promoted as this value is. A trace has numbers as tensors of rank 0."""
    kind = value.type()
    if not isinstance(kind, torch.TensorType):
        return {"float": 1.0, "int": 1}.get(str(kind))
    dtype = kind.dtype()
    if dtype is None or kind.dim() is None:
        return None
    if kind.dim() == 0 and symbolic_helper._is_constant(value):
        return 1.0 if dtype.is_floating_point else 1
    return torch.ones([1] * kind.dim(), dtype=dtype)


def _of_floats(formula: Symbolic, stock: Symbolic) -> Symbolic:
    """Uses the formula where the result is known to be a tensor of floats."""

    def symbolic(graph: Any, x: Any, y: Any) -> Any:
        first, second = _sample(x), _sample(y)
        if first is None or second is None:
            return stock(graph, x, y)
        result = first * second
        if not (isinstance(result, torch.Tensor) and result.is_floating_point()):
            return stock(graph, x, y)
        dtype = JitScalarType.from_dtype(result.dtype).onnx_type()
        return formula(partial(_op, graph), *(graph.op("Cast", v, to_i=dtype) for v in (x, y)))

    return symbolic


def _divide(graph: Any, x: Any, y: Any, *rounding: Any) -> Any:
    mode = symbolic_helper._parse_arg(rounding[0], "s") if rounding else None
    if mode == "floor":
        return _of_floats(formulas.floor_divide, symbolic_opset10._floor_divide)(graph, x, y)
    if mode == "trunc":
        return _of_floats(formulas.trunc_divide, symbolic_opset9._trunc_divide)(graph, x, y)
    return symbolic_opset10.div(graph, x, y, *rounding)


def _shift_right(graph: Any, value: Any, bits: Any) -> Any:
    """The exporter's rounds a negative number up."""
    op = partial(_op, graph)
    power = op("Pow", op("Constant", 2.0), op("Cast", bits, to=TensorProto.DOUBLE))
    power, wide = (op("Cast", each, to=TensorProto.INT64) for each in (power, value))
    return op("CastLike", op("Div", op("Sub", wide, op("Mod", wide, power)), power), value)


def _of_truths(stock: Symbolic) -> Symbolic:
    """The exporter adds the values up as integers, so that 0.5 is false and -1 cancels 1."""

    def symbolic(graph: Any, tensor: Any, *options: Any) -> Any:
        return stock(graph, graph.op("Cast", tensor, to_i=TensorProto.BOOL), *options)

    return symbolic


def _keeping_nan(stock: Symbolic) -> Symbolic:
    def symbolic(graph: Any, tensor: Any, *options: Any) -> Any:
        return graph.op("Where", graph.op("IsNaN", tensor), tensor, stock(graph, tensor, *options))

    return symbolic


def _cosine_similarity(graph: Any, x: Any, y: Any, axis: Any, least: Any) -> Any:
    """`least` bounds each length. The exporter bounds their product, and so shrinks short ones."""
    op = partial(_op, graph)
    axes = op("Constant", [symbolic_helper._parse_arg(axis, "i")])
    wide = (op("Expand", x, op("Shape", y)), op("Expand", y, op("Shape", x)))
    units = (
        op("Div", v, op("Max", op("ReduceL2", v, axes), op("CastLike", least, v))) for v in wide
    )
    return op("ReduceSum", op("Mul", *units), axes, keepdims=0)


def _with_ids(position: int, stock: Symbolic) -> Symbolic:
    def symbolic(graph: Any, *arguments: Any) -> Any:
        ids = arguments[position]
        if not symbolic_helper._is_constant(ids):
            ids = formulas.checked_ids(partial(_op, graph), ids)
        return stock(graph, *arguments[:position], ids, *arguments[position + 1 :])

    return symbolic


def _embedding(graph: Any, table: Any, ids: Any, *_training_options: Any) -> Any:
    return graph.op("Gather", table, formulas.checked_ids(partial(_op, graph), ids))


def _one_hot(graph: Any, ids: Any, count: Any) -> Any:
    if symbolic_helper._is_constant(count) and symbolic_helper._parse_arg(count, "i") < 0:
        return symbolic_opset9.one_hot(graph, ids, count)
    return formulas.one_hot(partial(_op, graph), ids, count)


def _sort(graph: Any, tensor: Any, axis: Any, descending: Any, *_out: Any) -> Any:
    """Where sizes are fixed, ONNX Runtime takes the exporter's count for a scalar, and fails."""
    axis, descending = (symbolic_helper._parse_arg(each, "i") for each in (axis, descending))
    end = {} if axis == -1 else {"end_i": axis + 1}
    count = graph.op("Shape", tensor, start_i=axis, **end)
    return graph.op("TopK", tensor, count, axis_i=axis, largest_i=descending, outputs=2)


def _unflatten(graph: Any, tensor: Any, axis: Any, sizes: Any) -> Any:
    """Keeps the rank, which torch.nn's attention needs for the transpose that follows."""
    rank = symbolic_helper._get_tensor_rank(tensor)
    result = symbolic_opset13.unflatten(graph, tensor, axis, sizes)
    if rank is not None and symbolic_helper._is_packed_list(sizes):
        rank += len(symbolic_helper._unpack_list(sizes)) - 1
        result.setType(tensor.type().with_sizes([None] * rank))
    return result
