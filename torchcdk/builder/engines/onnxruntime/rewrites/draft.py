"""Writes the nodes that take one node's place."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, helper

from torchcdk.builder.engines.onnxruntime.rewrites.scope import Scope, drop_unread, graphs

Operand = str | float
"""A value's name, or a number in the type that the replaced node works in."""
Results = str | Sequence[str] | None
"""The values that stand for the node's outputs, or None to leave the node alone."""
Rule = Callable[[NodeProto, "Draft"], Results]

_AXES_ARE_AN_INPUT = 18
# The first opset in which each takes the inputs and types that the rules give it.
_SINCE = {
    **dict.fromkeys(("Greater", "IsNaN", "Less", "Sign", "Where"), 9),
    "Mod": 10,
    **dict.fromkeys(("Clip", "Equal", "GatherElements"), 11),
}
_BROADCASTS_SINCE = 7


class Names:
    def __init__(self, graph: onnx.GraphProto) -> None:
        nodes = [node for each in graphs(graph) for node in each.node]
        self._taken = {name for node in nodes for name in (node.name, *node.input, *node.output)}
        self._numbers = itertools.count(1)

    def new(self, stem: str) -> str:
        names = (f"{stem} #{number}" for number in self._numbers)
        return next(name for name in names if name not in self._taken)


class Draft:
    def __init__(self, node: NodeProto, scope: Scope, opset: int, names: Names) -> None:
        self.scope, self.type = scope, scope.working_type(node)
        self.opset = opset
        self.doubt = ""
        """What the new nodes may still get wrong."""
        self._node, self._names = node, names
        self._nodes: list[NodeProto] = []

    def op(self, kind: str, *inputs: Operand, label: str = "", **attributes: Any) -> str:
        """ONNX Runtime's error has the `label`, if this node fails."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        name = self._names.new(label or kind)
        self._nodes.append(helper.make_node(kind, names, [name], name, **attributes))
        return name

    def constant(self, values: float | Sequence[float], dtype: int = 0) -> str:
        array = np.array(values, helper.tensor_dtype_to_np_dtype(dtype or self.type))
        return self.op("Constant", value=onnx.numpy_helper.from_array(array))

    def long(self, values: int | Sequence[int]) -> str:
        return self.constant(values, onnx.TensorProto.INT64)

    def cast(self, value: str, dtype: int = 0) -> str:
        return self.op("Cast", value, to=dtype or self.type)

    def mean(self, value: str, axes: Sequence[int], *, keep: bool = True) -> str:
        if self.opset >= _AXES_ARE_AN_INPUT:
            return self.op("ReduceMean", value, self.long(axes), keepdims=int(keep))
        return self.op("ReduceMean", value, axes=axes, keepdims=int(keep))

    def like(self, node: NodeProto, *inputs: str, kind: str = "", **changed: Any) -> list[str]:
        """Repeats a node, with other first inputs, and gives all its outputs."""
        kind = kind or node.op_type
        self.op(kind, *inputs, *node.input[len(inputs) :], **changed)
        self._nodes[-1].attribute.extend(a for a in node.attribute if a.name not in changed)
        self._nodes[-1].output.extend(self._names.new(kind) for _ in node.output[1:])
        return list(self._nodes[-1].output)

    def again(self, *inputs: str, **changed: Any) -> str:
        """The first output of the replaced node, given other first inputs."""
        return self.like(self._node, *inputs, **changed)[0]

    def unless(self, fault: str, label: str, value: str) -> str:
        """An int64 value, which is given only where there is no fault.

        A graph has no way to raise an error, but Gather fails on an index past its table, and ONNX
        Runtime puts the node's name in the message.
        """
        flags = self.cast(fault, onnx.TensorProto.INT64)
        return self.op("Add", value, self.op("Gather", self.long([0]), flags, label=label))

    @property
    def oldest_opset(self) -> int:
        return max(_SINCE.get(node.op_type, _BROADCASTS_SINCE) for node in self._nodes)

    def finish(self, results: str | Sequence[str]) -> list[NodeProto]:
        results = [results] if isinstance(results, str) else results
        kept = {new: old for new, old in zip(results, self._node.output, strict=False) if old}
        for node in self._nodes:
            for names in (node.input, node.output):
                names[:] = [kept.get(name, name) for name in names]
        return self._nodes


def put_in_place(graph: onnx.GraphProto, replacements: Sequence[list[NodeProto]]) -> None:
    """There is a list for each node, which is empty if the node stays."""
    pairs = zip(replacements, graph.node, strict=True)
    kept = onnx.GraphProto(node=[node for new, old in pairs for node in new or [old]])
    del graph.node[:]
    graph.node.extend(kept.node)
    drop_unread(graph)
