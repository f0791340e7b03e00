"""Finds the layers that 16 bits do not suit, by running the model with some of them rounded."""

import math
from collections import deque
from collections.abc import Callable, Sequence

from torchcdk.builder.engines.onnxruntime.lowering.layers import Layer
from torchcdk.builder.study.runners.runner import Runner
from torchcdk.errors import Inexact
from torchcdk.reference.difference import difference
from torchcdk.reference.samples import Trial

_USUAL_ERROR = 0.001  # over an output's size; ResNet, BERT and DETR show a third to a half of it
_LEAST_GAIN = 3
_WITNESSES = 2
_MOST_TRIES = 40


def blameless(
    layers: list[Layer], runner_with: Callable[[list[Layer]], Runner], trials: Sequence[Trial]
) -> list[Layer]:
    """Those that can be rounded together. Raises Inexact if they hold under half of the weights.

    A group joins if the error stays small with it, and is otherwise halved and tried again.
    """
    whole = runner_with(layers)
    errors = [(_error(whole, trial), trial) for trial in trials if trial.finite]
    errors.sort(key=lambda pair: -pair[0])
    del whole, errors[_WITNESSES:]
    goal = min([_USUAL_ERROR, *(error / _LEAST_GAIN for error, _ in errors[:1])])

    chosen: list[Layer] = []
    waiting = deque(_halves(layers))
    for _ in range(_MOST_TRIES):
        if not waiting:
            break
        runner = runner_with(chosen + (group := waiting.popleft()))
        if all(_error(runner, trial) <= goal for _, trial in errors):
            chosen += group
        else:
            waiting += _halves(group)
    if 2 * sum(layer.size for layer in chosen) < sum(layer.size for layer in layers):
        raise Inexact("The error comes from most of the model's layers.")
    return chosen


def _halves(layers: list[Layer]) -> list[list[Layer]]:
    middle = len(layers) // 2
    return [layers[:middle], layers[middle:]] if middle else []


def _error(runner: Runner, trial: Trial) -> float:
    outputs = runner.attempt(trial.sample.tensors)
    if not outputs:
        return math.inf
    return max(map(difference, trial.outputs.values(), outputs.values()))
