"""What the exporter of `torch.export` programs converts wrongly."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import onnx_ir as ir
import onnxscript.optimizer
import torch
from onnxscript import opset18
from onnxscript.function_libs.torch_lib.ops import core
from torch.onnx._internal._lazy_import import onnxscript_apis  # type: ignore[attr-defined]

from torchcdk.builder.engines.onnxruntime import formulas

_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1}
_NEARLY = 1e-4
_HIDDEN = "torchcdk.hidden"

_stock: Any = core
_onnx: Any = opset18
_known_operators = functools.cache(onnxscript_apis.get_torchlib_ops)


def operators_read_once() -> contextlib.AbstractContextManager[object]:
    """The exporter parses its whole library at each call, and operations are tried in many ways."""
    return mock.patch.object(onnxscript_apis, "get_torchlib_ops", _known_operators)


@contextlib.contextmanager
def small_constants_kept(model: ir.Model) -> Iterator[None]:
    """The optimiser takes `x + 1e-9` for `x + 0` and drops it, so such nodes are hidden from it."""
    onnxscript.optimizer.inline(model)
    onnxscript.optimizer.fold_constants(model)
    for node in model.graph.all_nodes():
        if node.op_type in _NEUTRAL and any(_nearly_neutral(node, each) for each in node.inputs):
            node.domain = _HIDDEN
    yield
    for node in model.graph.all_nodes():
        if node.domain == _HIDDEN:
            node.domain = ""


def _nearly_neutral(node: ir.Node, value: ir.Value | None) -> bool:
    tensor = ir.convenience.get_const_tensor(value) if value else None
    if tensor is None or tensor.size != 1:
        return False
    return 0 < abs(float(tensor.numpy().item()) - _NEUTRAL[node.op_type]) < _NEARLY


def _op(kind: str, *inputs: Any, **attributes: Any) -> Any:
    if kind == "Constant":
        dtype = ir.DataType.DOUBLE if isinstance(inputs[0], float) else ir.DataType.INT64
        return _onnx.Constant(value=ir.tensor(inputs[0], dtype))
    return getattr(_onnx, kind)(*inputs, **attributes)


def _embedding(
    weight: Any, indices: Any, padding_idx: int = -1, scale: bool = False, sparse: bool = False
) -> Any:
    return _op("Gather", weight, formulas.checked_ids(_op, indices))


def _with_bag_ids(stock: Callable[..., Any]) -> Callable[..., Any]:
    def translation(weight: Any, indices: Any, *options: Any, **named: Any) -> Any:
        return stock(weight, _checked(indices), *options, **named)

    return translation


def _index_select(self: Any, dim: int, index: Any) -> Any:
    return _stock.aten_index_select(self, dim, _checked(index))


def _gather(self: Any, dim: int, index: Any, sparse_grad: bool = False) -> Any:
    return _stock.aten_gather(self, dim, _checked(index))


def _scatter_add(self: Any, dim: int, index: Any, src: Any) -> Any:
    return _stock.aten_scatter_add(self, dim, _checked(index), src)


def _scatter_src(self: Any, dim: int, index: Any, src: Any) -> Any:
    return _stock.aten_scatter_src(self, dim, _checked(index), src)


def _scatter_value(self: Any, dim: int, index: Any, value: float) -> Any:
    return _stock.aten_scatter_value(self, dim, _checked(index), value)


def _one_hot(self: Any, num_classes: Any = -1) -> Any:
    if isinstance(num_classes, ir.Value):
        count = _op("Squeeze", num_classes)
    elif num_classes < 0:
        count = _op("Add", _op("ReduceMax", self, keepdims=0), _op("Constant", 1))
    else:
        count = _op("Constant", num_classes)
    return formulas.one_hot(_op, self, count)


def _checked(index: Any) -> Any:
    checked = formulas.checked_ids(_op, index)
    checked.shape, checked.dtype = index.shape, ir.DataType.INT64
    return checked


def _alike(x: Any, y: Any) -> tuple[Any, Any, bool]:
    """Both in one type, and whether that is a float. Either may be a plain number."""
    dtype = next(each for each in (x, y) if isinstance(each, ir.Value)).dtype or ir.DataType.INT64
    if dtype.is_integer() and any(isinstance(each, float) for each in (x, y)):
        dtype = ir.DataType.FLOAT
    values = (each if isinstance(each, ir.Value) else _op("Constant", each) for each in (x, y))
    x, y = (_op("Cast", each, to=dtype) for each in values)
    return x, y, dtype.is_floating_point()


def _divide(self: Any, other: Any, rounding_mode: str | None = None) -> Any:
    """The exporter divides integers as floats, which hold 24 bits."""
    if rounding_mode is None:
        return _stock.aten_div_mode(self, other)
    x, y, floats = _alike(self, other)
    if rounding_mode == "floor":
        return (formulas.floor_divide if floats else formulas.floor_divide_integers)(_op, x, y)
    return formulas.trunc_divide(_op, x, y) if floats else _op("Div", x, y)


def _floor_divide(self: Any, other: Any) -> Any:
    return _divide(self, other, "floor")


def _remainder(self: Any, other: Any) -> Any:
    x, y, floats = _alike(self, other)
    return formulas.remainder(_op, x, y) if floats else _op("Mod", x, y)


def _atan2(self: Any, other: Any) -> Any:
    return formulas.atan2(_op, self, other)


def _logaddexp(self: Any, other: Any) -> Any:
    return formulas.logaddexp(_op, self, other)


_aten = torch.ops.aten
TABLE: dict[Any, Callable[..., Any]] = {
    _aten.embedding.default: _embedding,
    _aten.embedding_bag.default: _with_bag_ids(core.aten_embedding_bag),
    _aten.embedding_bag.padding_idx: _with_bag_ids(core.aten_embedding_bag_padding_idx),
    _aten._embedding_bag.default: _with_bag_ids(core.aten_embedding_bag_padding_idx),
    _aten.index_select.default: _index_select,
    _aten.gather.default: _gather,
    _aten.scatter_add.default: _scatter_add,
    _aten.scatter.src: _scatter_src,
    _aten.scatter.value: _scatter_value,
    _aten.one_hot.default: _one_hot,
    _aten.div.Tensor_mode: _divide,
    _aten.div.Scalar_mode: _divide,
    _aten.floor_divide.default: _floor_divide,
    _aten.floor_divide.Scalar: _floor_divide,
    _aten.remainder.Scalar_Tensor: _remainder,
    _aten.remainder.Tensor: _remainder,
    _aten.remainder.Scalar: _remainder,
    _aten.atan2.default: _atan2,
    _aten.logaddexp.default: _logaddexp,
}
