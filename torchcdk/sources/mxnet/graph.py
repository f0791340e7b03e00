"""The ONNX graph, as the operators' translations add to it."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from onnx import NodeProto, TensorProto, helper

from torchcdk.sources.mxnet.params import Array
from torchcdk.sources.mxnet.symbol import Node, Unsupported


class Mismatch(Exception):
    """The parameters are not this symbol's. Its message follows the name of their file."""


@dataclass(frozen=True)
class Value:
    name: str
    rank: int


@dataclass
class Graph:
    params: Mapping[str, Array]
    nodes: list[NodeProto] = field(default_factory=list)
    weights: dict[str, TensorProto] = field(default_factory=dict)

    def add(self, op: str, inputs: Sequence[Value], rank: int = 0, **attributes: Any) -> Value:
        """The result has the highest rank among the inputs, unless `rank` says."""
        name = f"{op}:{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, [one.name for one in inputs], [name], **attributes))
        return Value(name, rank or max(one.rank for one in inputs))

    def constant(self, values: Sequence[float], shape: Sequence[int]) -> Value:
        data = struct.pack(f"<{len(values)}f", *values)
        return self._tensor(f"constant:{len(self.weights)}", shape, data)

    def array(self, name: str) -> Array:
        if name not in self.params:
            raise Mismatch(f"lacks {name}")
        return self.params[name]

    def weight(self, name: str, shape: Sequence[int | None] | None = None) -> Value:
        """`shape` is what the symbol says of it, with None for a size that it leaves open."""
        array = self.array(name)
        if array.type != "float32":
            raise Unsupported(f"weights in {array.type}")
        if shape is not None and (
            len(shape) != len(array.shape)
            or any(size not in (None, real) for size, real in zip(shape, array.shape, strict=True))
        ):
            raise Mismatch(f"has {name} in another shape, {list(array.shape)}")
        return self._tensor(name, array.shape, bytes(array.data))

    def _tensor(self, name: str, shape: Sequence[int], data: bytes) -> Value:
        self.weights[name] = TensorProto(
            name=name, data_type=TensorProto.FLOAT, dims=shape, raw_data=data
        )
        return Value(name, len(shape))


def weight_name(node: Node, position: int, role: str) -> str:
    """Old releases left some inputs out of the symbol, and named them after their node."""
    if position >= len(node.inputs):
        return f"{node.name}_{role}"
    if not (source := node.inputs[position][0]).is_variable:
        raise Unsupported(f"{node.op} with a computed {role}")
    return source.name
