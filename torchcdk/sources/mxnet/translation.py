"""Walks a symbol, and makes the ONNX model or says all that stands in the way."""

from collections.abc import Sequence
from pathlib import Path

from onnx import ModelProto, TensorProto, ValueInfoProto, helper

from torchcdk.errors import BuildError
from torchcdk.sources.mxnet.graph import Graph, Mismatch, Value, weight_name
from torchcdk.sources.mxnet.operators import OPERATORS
from torchcdk.sources.mxnet.params import read_params
from torchcdk.sources.mxnet.symbol import Node, Output, Unsupported, read_symbol

_OPSET, _IR_VERSION = 17, 8
_KEEP_CHANNELS = {"Activation", "BatchNorm", "Dropout", "LRN", "Pooling", "identity", "_copy"}


def translate(symbol: Path, params: Path, ranks: Sequence[int | None] = ()) -> ModelProto:
    nodes, heads = read_symbol(symbol)
    nodes, graph = _needed(nodes, heads), Graph(read_params(params))
    free = [node for node in nodes if node.is_variable and node.name not in graph.params]
    hints = dict(zip(free, ranks, strict=False))
    usual = 4 if any(node.op in ("Convolution", "Pooling") for node in nodes) else 2
    shapes = {node: _input_shape(node, nodes, graph, hints.get(node) or usual) for node in free}
    values = {node: Value(node.name, len(shape)) for node, shape in shapes.items()}
    try:
        lacking = _add_nodes(graph, nodes, heads, values)
        if not free:
            raise Mismatch("has a value for every input")
    except Mismatch as mismatch:
        raise BuildError(
            f"{params.name} {mismatch}, so it does not belong to {symbol.name}. Save both at "
            "once, with `save_checkpoint` or Gluon's `export`."
        ) from None
    if lacking:
        raise BuildError(
            f"{symbol.name} uses what torchcdk cannot translate: {'; '.join(lacking)}. It takes "
            "the operators of MXNet's vision model zoo. Convert this model with "
            "mxnet.onnx.export_model, and give the .onnx file."
        )

    inputs = [_declared(node.name, shape) for node, shape in shapes.items()]
    outputs = []
    for place, (node, _) in enumerate(heads):
        is_repeat = any(node.name == earlier.name for earlier, _ in heads[:place])
        name = f"{node.name}_output{place if is_repeat else ''}"
        outputs.append(_declared(name, [None] * values[node].rank))
        graph.nodes.append(helper.make_node("Identity", [values[node].name], [name]))
    return helper.make_model(
        helper.make_graph(graph.nodes, "mxnet", inputs, outputs, list(graph.weights.values())),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )


def _add_nodes(
    graph: Graph, nodes: list[Node], heads: list[Output], values: dict[Node, Value]
) -> list[str]:
    """Gives all that it could not translate."""
    lacking: list[str] = []
    # Past a node that failed, ranks are guesses, and so is whatever is said of a kernel.
    unsure: set[Node] = set()
    for node in (node for node in nodes if node not in values):
        sources = [source for source, _ in _data(node)]
        if unsure.intersection(sources):
            unsure.add(node)
        try:
            values[node] = _translated(graph, node, [values[source] for source in sources])
        except Unsupported as error:
            if node not in unsure or str(error) != str(node.refusal("kernel")):
                lacking.append(str(error))
            values[node] = Value(node.name, values[sources[0]].rank if sources else 2)
            unsure.add(node)
    taken = [*heads, *(output for node in nodes for output in _data(node))]
    lacking += [f"output {n} of {node.op}" for node, n in taken if n and node.op in OPERATORS]
    return list(dict.fromkeys(lacking))


def _translated(graph: Graph, node: Node, inputs: list[Value]) -> Value:
    if node.is_variable:
        return graph.weight(node.name)
    if node.op not in OPERATORS:
        raise Unsupported(node.op)
    if not inputs:
        raise Unsupported(f"{node.op} with no input")
    value = OPERATORS[node.op].translate(graph, node, *inputs)
    if unread := node.unread():
        raise node.refusal(*unread)
    return value


def _data(node: Node) -> list[Output]:
    known = OPERATORS.get(node.op)
    return node.inputs[:1] if known and not known.is_variadic else node.inputs


def _needed(nodes: list[Node], heads: list[Output]) -> list[Node]:
    """Leaves out the layers' weights, and the labels that only training reads."""
    needed = {node for node, _ in heads}
    for node in reversed(nodes):
        if node in needed:
            needed.update(source for source, _ in _data(node))
    return [node for node in nodes if node in needed]


def _input_shape(
    variable: Node, nodes: list[Node], graph: Graph, rank: int
) -> list[int | str | None]:
    """ONNX Runtime lays a convolution out for the CPU only where it knows the channels."""
    alike = {variable}
    for node in nodes:
        if not any(source in alike for source, _ in _data(node)):
            continue
        if node.op in _KEEP_CHANNELS:
            alike.add(node)
        elif node.op == "Convolution":
            try:
                _, channels, *kernel = graph.array(weight_name(node, 1, "weight")).shape
                channels *= node.integer("num_group", 1)
            except (Unsupported, Mismatch, ValueError):
                break  # Translating the node says what is wrong.
            return ["batch", channels, *(f"{variable.name}_{n + 2}" for n in range(len(kernel)))]
    return ["batch", *(f"{variable.name}_{axis}" for axis in range(1, rank))]


def _declared(name: str, shape: Sequence[int | str | None]) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
