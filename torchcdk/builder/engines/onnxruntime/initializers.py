"""An ONNX file's inputs that have a value of their own, which ONNX Runtime does not ask for."""

from collections.abc import Sequence
from pathlib import Path

import onnx

from torchcdk.fitting.arguments import request_parts
from torchcdk.fitting.names import plain
from torchcdk.spec import Input


def with_inputs_freed(source: Path, inputs: Sequence[Input], target: Path) -> Path:
    """Takes the values from those that the settings name. Gives `source` if there are none.

    Old exporters list every weight as an input, so a name counts only for an input that says so, or
    where the graph's other inputs are too few.
    """
    graph = onnx.load(source, format="protobuf", load_external_data=False).graph
    valued = {one.name for one in graph.initializer} & {one.name for one in graph.input}
    has_spare = len(request_parts(inputs)) > len(graph.input) - len(valued)
    names = {plain(one.argument or one.name) for one in inputs if one.argument or has_spare}
    freed = {name for name in valued if plain(name) in names}
    if not freed:
        return source
    model = onnx.load(source, format="protobuf")
    for initializer in [one for one in model.graph.initializer if one.name in freed]:
        model.graph.initializer.remove(initializer)
    onnx.save(model, target, format="protobuf")
    return target
