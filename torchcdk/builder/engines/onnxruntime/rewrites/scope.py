"""What is known of each value in a graph: its type, its maker, and what can reach it."""

from collections import defaultdict
from collections.abc import Iterator
from enum import Flag, auto
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, numpy_helper

FLOATS = {TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE}
LAYER_NORMS = {"LayerNormalization", "SkipLayerNormalization", "EmbedLayerNormalization"}

LARGEST_SHAPE = 64  # a longer constant is a weight, whose values say nothing of types or shapes
_PAST_32_BITS = 2**31
_MAKE_NAN = {"Log", "Sqrt", "Pow", "Div", "Mod", "Reciprocal", "Asin", "Acos", "Acosh", "Atanh"}
_LAYERS = {"Conv", "Gemm", "MatMul", "ConvInteger", "MatMulInteger", "QLinearConv", *LAYER_NORMS}
_ONE_TYPE = {"Add", "Sub", "Mul", "Div", "Mod", "Max", "Min", "Clip"}


class Reach(Flag):
    NOTHING = 0
    DATA = auto()
    """A request's values, as against its sizes."""
    SCALE = auto()
    """The magnitude of a request's values: no norm or table lies between."""
    NAN = auto()
    DIGITS = auto()
    """A request's values, with more digits than a float holds."""
    LAYER = auto()
    """The result of a convolution, a matrix product or a table."""
    ANYTHING = DATA | SCALE | NAN


class Scope:
    def __init__(
        self,
        graph: onnx.GraphProto,
        typed: onnx.GraphProto,
        outer: "Scope | None",
        finite_inputs: bool = False,
    ) -> None:
        self.graph = graph
        self._types: dict[str, onnx.TypeProto.Tensor] = dict(outer._types) if outer else {}
        self._weights: dict[str, TensorProto] = dict(outer._weights) if outer else {}
        self._makers: dict[str, NodeProto] = dict(outer._makers) if outer else {}
        self._reach: dict[str, Reach] = dict(outer._reach) if outer else {}
        self.readers: dict[str, list[NodeProto]] = defaultdict(list)
        self.outputs = {value.name for value in graph.output}
        self.centred: dict[str, bool] = {}
        """What the rules for norms have worked out so far."""

        for value in (*typed.input, *typed.output, *typed.value_info):
            if value.type.tensor_type.elem_type:
                self._types[value.name] = value.type.tensor_type
        for value in graph.input:
            finite = finite_inputs or self.type(value.name) not in {*FLOATS, 0}
            self._reach[value.name] = Reach.DATA | Reach.SCALE if finite else Reach.ANYTHING
            is_long = self.type(value.name) in (TensorProto.DOUBLE, TensorProto.INT64)
            if is_long and (not outer or outer.reaches(Reach.DIGITS, *outer._reach)):
                self._reach[value.name] |= Reach.DIGITS
        for tensor in graph.initializer:
            self._weights[tensor.name] = tensor
            self._reach[tensor.name] = _reach_of_constant(tensor)
        for node in graph.node:
            self._learn(node)

    def type(self, name: str) -> int:
        """0 if it is unknown."""
        if name in self._weights:
            return self._weights[name].data_type
        return self._types[name].elem_type if name in self._types else 0

    def working_type(self, node: NodeProto) -> int:
        names = node.input if node.op_type in _ONE_TYPE else node.input[:1]
        return next(filter(None, map(self.type, names)), 0)

    def shape(self, name: str) -> list[int]:
        """0 for a size that is unknown, and empty if the rank is."""
        sizes = self._types[name].shape.dim if name in self._types else ()
        return [size.dim_value for size in sizes]

    def reaches(self, what: Reach, *names: str) -> bool:
        return any(what & self._reach.get(name, Reach.NOTHING) for name in names)

    def maker(self, name: str, *kinds: str) -> NodeProto | None:
        """The node that gives this value, if it is of one of these kinds or none is named."""
        node = self._makers.get(name)
        while node is not None and node.op_type == "Identity":
            node = self._makers.get(node.input[0])
        return node if node is not None and (not kinds or node.op_type in kinds) else None

    def constant(self, name: str) -> np.ndarray | None:
        if name in self._weights:
            return numpy_helper.to_array(self._weights[name])
        node = self._makers.get(name)
        if node is None or node.op_type not in ("Identity", "Cast", "CastLike"):
            return None
        values = self.constant(node.input[0])
        if values is None or not self.type(name):
            return None
        return values.astype(onnx.helper.tensor_dtype_to_np_dtype(self.type(name)), copy=False)

    def is_weight(self, name: str) -> bool:
        return name in self._weights

    def is_one(self, name: str) -> bool:
        values = self.constant(name)
        return values is not None and values.ndim == 0 and bool(values == 1)

    def _learn(self, node: NodeProto) -> None:
        reach = Reach.NOTHING
        for name in reads(node):
            self.readers[name].append(node)
            reach |= self._reach.get(name, Reach.NOTHING)
        if node.op_type == "Constant" and (tensor := _tensor_of(node)) is not None:
            self._weights[node.output[0]] = tensor
            reach = _reach_of_constant(tensor)
        elif node.op_type in ("Shape", "Size"):
            reach = Reach.NOTHING
        elif subgraphs(node):
            reach |= Reach.ANYTHING
        elif node.op_type in LAYER_NORMS or self._looks_up(node) or self._standardises(node):
            reach &= ~(Reach.SCALE | Reach.DIGITS)
        elif node.op_type in _MAKE_NAN and not self._has_safe_operand(node):
            reach |= Reach.NAN
        if node.op_type in _LAYERS or (self._looks_up(node) and Reach.DATA in reach):
            reach |= Reach.LAYER
        for name in filter(None, node.output):
            self._makers[name] = node
            self._reach[name] = reach
            if self.type(name) not in {*FLOATS, 0}:
                self._reach[name] &= ~Reach.NAN
            if self.type(name) in (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BOOL):
                self._reach[name] &= ~Reach.DIGITS
        if node.op_type == "Softmax":
            self._reach[node.output[0]] &= ~Reach.SCALE

    def _has_safe_operand(self, node: NodeProto) -> bool:
        """Whether it divides by a constant other than zero, or raises to a whole one."""
        operand = self.constant(node.input[-1])
        if operand is None:
            return False
        return bool(np.all(operand == np.round(operand) if node.op_type == "Pow" else operand))

    def _looks_up(self, node: NodeProto) -> bool:
        return node.op_type == "Gather" and not self.reaches(Reach.SCALE, node.input[0])

    def _standardises(self, node: NodeProto) -> bool:
        """Whether it is the division in a layer norm that is spelled out."""
        root = self.maker(node.input[1], "Sqrt") if node.op_type == "Div" else None
        total = root and self.maker(root.input[0], "Add")
        return bool(
            total and self.maker(total.input[0], "ReduceMean") and self.maker(node.input[0], "Sub")
        )


def attribute(node: NodeProto, name: str, default: Any = None) -> Any:
    found = (onnx.helper.get_attribute_value(each) for each in node.attribute if each.name == name)
    return next(found, default)


def subgraphs(node: NodeProto) -> list[onnx.GraphProto]:
    return [each.g for each in node.attribute if each.HasField("g")]


def graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """This graph and all that are inside it."""
    yield graph
    for node in graph.node:
        for inner in subgraphs(node):
            yield from graphs(inner)


def reads(node: NodeProto) -> Iterator[str]:
    yield from filter(None, node.input)
    for graph in subgraphs(node):
        yield from (value.name for value in graph.output)
        for inner in graph.node:
            yield from reads(inner)


def drop_unread(graph: onnx.GraphProto) -> None:
    """ONNX Runtime would run a node that nothing reads any more."""
    wanted = {value.name for value in graph.output}
    for place in reversed(range(len(graph.node))):
        if wanted.intersection(graph.node[place].output):
            wanted.update(reads(graph.node[place]))
        else:
            del graph.node[place]


def _tensor_of(constant: NodeProto) -> TensorProto | None:
    (given,) = constant.attribute
    if given.name == "value":
        tensor: TensorProto = given.t
        return tensor
    if given.name.startswith(("value_int", "value_float")):
        dtype = np.int64 if given.name.startswith("value_int") else np.float32
        return numpy_helper.from_array(np.array(attribute(constant, given.name), dtype))
    return None


def _reach_of_constant(tensor: TensorProto) -> Reach:
    """An integer that no size could be counts as data. A short constant may fill in NaN."""
    if tensor.data_type == TensorProto.INT64:
        values = np.abs(numpy_helper.to_array(tensor).astype(float))
        # Exporters write "to the end" as the largest int64.
        if np.any((values >= _PAST_32_BITS) & (values < 2.0**63)):
            return Reach.DATA
    short = tensor.data_type in FLOATS and np.prod(tensor.dims) <= LARGEST_SHAPE
    return Reach.NAN if short and np.isnan(numpy_helper.to_array(tensor)).any() else Reach.NOTHING
