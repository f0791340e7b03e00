"""Runs a graph for some of the tensors inside it."""

from collections.abc import Iterable, Iterator, Sequence

import onnx

from torchcdk.builder.engines.onnxruntime.session import OrtRunner
from torchcdk.reference.tensors import Outputs, Tensors


def inner_values(
    model: onnx.ModelProto, names: Sequence[str], samples: Iterable[Tensors]
) -> Iterator[Outputs]:
    if not names:
        return
    # Each is copied out: an input that came back as an output would be freed memory.
    copies = {name: f"{name}/seen" for name in names}
    nodes, outputs = model.graph.node, model.graph.output
    nodes.extend(onnx.helper.make_node("Identity", [name], [copies[name]]) for name in names)
    outputs.extend(onnx.ValueInfoProto(name=copy) for copy in copies.values())
    runner = OrtRunner(model.SerializeToString())
    del nodes[-len(names) :], outputs[-len(names) :]
    for sample in samples:
        values = runner(sample)
        yield {name: values[copy] for name, copy in copies.items()}
