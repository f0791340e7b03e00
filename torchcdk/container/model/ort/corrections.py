"""Operators that the TorchScript exporter converts wrongly, or too vaguely to go on from."""

from typing import Any

import torch
from torch.onnx._internal.torchscript_exporter import (
    symbolic_helper,
    symbolic_opset10,
    symbolic_opset13,
)
from torch.onnx._internal.torchscript_exporter.utils import register_custom_op_symbolic

_PAST_ANY_TABLE = 2**62


def register(opset: int) -> None:
    # Left alone, `//` would round negative quotients up.
    for name in ("aten::floor_divide", "aten::floordiv"):
        register_custom_op_symbolic(name, symbolic_opset10._floor_divide, opset)
    register_custom_op_symbolic("aten::embedding", _embedding, opset)
    register_custom_op_symbolic("aten::unflatten", _unflatten, opset)


def _embedding(graph: Any, table: Any, ids: Any, *_training_options: Any) -> Any:
    """A negative id is an error, as in PyTorch. Gather would count it from the table's end."""
    ids = graph.op("Cast", ids, to_i=torch.onnx.TensorProtoDataType.INT64)
    zero, past = (graph.op("Constant", value_t=torch.tensor(n)) for n in (0, _PAST_ANY_TABLE))
    return graph.op("Gather", table, graph.op("Where", graph.op("Less", ids, zero), past, ids))


def _unflatten(graph: Any, tensor: Any, axis: Any, sizes: Any) -> Any:
    """Keeps the rank, which torch.nn's attention needs for the transpose that follows."""
    rank = symbolic_helper._get_tensor_rank(tensor)
    result = symbolic_opset13.unflatten(graph, tensor, axis, sizes)
    if rank is not None and symbolic_helper._is_packed_list(sizes):
        rank += len(symbolic_helper._unpack_list(sizes)) - 1
        result.setType(tensor.type().with_sizes([None] * rank))
    return result
