"""Finds the layers that 16 bits do not suit, such as one whose input has a huge outlier."""

import math
from collections.abc import Callable, Collection, Sequence

import onnx
from onnx import helper

from torchcdk.builder.engines.onnxruntime.lowering.layers import Layer
from torchcdk.builder.study.runners.runner import Runner
from torchcdk.errors import Inexact
from torchcdk.reference.difference import difference
from torchcdk.reference.samples import Trial

_USUAL_ERROR = 0.001  # over an output's size; ResNet and BERT show a third of it
_LEAST_GAIN = 3
_WITNESSES = 2
_PARTS = ("twin", "gap", "apart", "size", "error")

Lower = Callable[[onnx.ModelProto, Collection[str]], Runner]
"""Runs a model with the named layers rounded."""


def to_blame(
    model: onnx.ModelProto, layers: list[Layer], lower: Lower, trials: Sequence[Trial]
) -> list[Layer]:
    """The worst layer, or the worst two, four and so on, until the rest err little together.

    Raises Inexact if that takes more than half of the weights.
    """
    names = {layer.name for layer in layers}
    whole = lower(model, names)
    errors = [(_error(whole, trial), trial) for trial in trials if trial.finite]
    errors.sort(key=lambda pair: -pair[0])
    del whole, errors[_WITNESSES:]
    goal = min([_USUAL_ERROR, *(error / _LEAST_GAIN for error, _ in errors[:1])])
    witnesses = [trial for _, trial in errors]

    own = _own_errors(model, names, lower, witnesses)
    ranked, count = sorted(layers, key=lambda layer: -own[layer.name]), 1
    while 2 * _size(worst := ranked[:count]) <= _size(layers):
        rest = lower(model, names - {layer.name for layer in worst})
        if all(_error(rest, trial) <= goal for trial in witnesses):
            return worst
        count *= 2
    raise Inexact("The error comes from most of the model's layers.")


def _size(layers: list[Layer]) -> int:
    return sum(layer.size for layer in layers)


def _error(runner: Runner, trial: Trial) -> float:
    outputs = runner.attempt(trial.sample.tensors)
    if not outputs:
        return math.inf
    return max(map(difference, trial.outputs.values(), outputs.values()))


def _own_errors(
    model: onnx.ModelProto, names: set[str], lower: Lower, trials: list[Trial]
) -> dict[str, float]:
    """Each layer's error over its output's size, from a rounded twin that reads the same input."""
    paired = onnx.ModelProto()
    paired.CopyFrom(model)
    graph = paired.graph
    del graph.node[:], graph.output[:]
    for node in model.graph.node:
        graph.node.append(node)
        if (name := node.output[0]) not in names:
            continue
        twin, gap, apart, size, error = (f"{name}/{part}" for part in _PARTS)
        graph.node.append(node)
        graph.node[-1].name = graph.node[-1].output[0] = twin
        graph.node.append(helper.make_node("Sub", [twin, name], [gap]))
        graph.node.append(helper.make_node("ReduceL2", [gap], [apart], keepdims=0))
        graph.node.append(helper.make_node("ReduceL2", [name], [size], keepdims=0))
        graph.node.append(helper.make_node("Div", [apart, size], [error]))
        graph.output.append(helper.make_tensor_value_info(error, onnx.TensorProto.FLOAT, []))
    runner = lower(paired, [f"{name}/twin" for name in names])
    answers = [runner(trial.sample.tensors) for trial in trials]
    return {
        name: max((float(one[f"{name}/error"].nan_to_num(0)) for one in answers), default=0)
        for name in names
    }
