"""Batch items share a pass only where nothing in the model can mix them."""

import itertools

import pytest
import torch
from torch import nn

from tests.builder.study import models
from tests.support.layers import onnx_file, settings

MIXING = {
    "a branch that no trial takes": "x / 255 if x.max() > 1e9 else x",
    "the same, without a branch": "torch.where(x.max() > 1e9, x / 255, x)",
    "a statistic in small units": "torch.sigmoid(x - x.mean()) * 1e-6",
    "a statistic that hardly counts": "x + x.std() * 1e-6",
    "a softmax over the batch, hidden by argmax": "(x * 1000 + x.softmax(0)).argmax(1)",
    "a running sum": "x + x.cumsum(0) * 1e-6",
    "neighbours swapped": "x.flip(0)",
    "rows compared with each other": "(x @ x.t()).clamp(max=-1e9).amax(1)",
    "the batch's size": "x / x.size(0)",
    "another path for a large batch": "x * 2 if x.size(0) > 100 else x",
    "a comparison of whole tensors": "x * 2 if torch.equal(x, x * 0) else x",
}
APART = {
    "a statistic of each row": "(x - x.mean(1, keepdim=True)) / x.std(1, keepdim=True)",
    "a choice for each value": "torch.where(x > 100, x / 255, x)",
    "the batch on another axis": "(x.t() * 2).softmax(0).t()",
    "a constant of the input's type": "x + x.new_ones(4).cumsum(0)",
}


NUMBERS = itertools.count()


def module_of(expression):
    module = type(f"Case{next(NUMBERS)}", (torch.jit.ScriptModule,), {})()
    module.define(f"def forward(self, x):\n    return {expression}\n")
    return module


@pytest.mark.parametrize("kind", [*MIXING, *APART])
def test_a_script(bench, kind):
    layer = bench.build(settings("[1, 4]"), module_of((MIXING | APART)[kind]))
    assert layer.manifest["rows_independent"] == (kind in APART)


@pytest.mark.parametrize("kind", [*list(MIXING)[:6], *list(APART)[:3]])
def test_an_onnx_file(bench, kind):
    file = onnx_file(bench, module_of((MIXING | APART)[kind]), (torch.ones(2, 4),), ["x"], [0])
    assert bench.build(settings("[1, 4]"), file).manifest["rows_independent"] == (kind in APART)


class Recurrent(nn.Module):
    def __init__(self, batch_first):
        super().__init__()
        self.gru = nn.GRU(4, 4, batch_first=batch_first)

    def forward(self, x):
        return self.gru(x)[0]


@pytest.mark.parametrize(
    ("model", "shape", "element", "expected"),
    [
        (models.convolutional(), "[1, 3, 8, 8]", "float", True),
        (nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), "[1, 5, 4]", "float", True),
        (nn.TransformerEncoderLayer(4, 2, 8), "[1, 5, 4]", "float", False),
        (Recurrent(batch_first=True), "[1, 5, 4]", "float", True),
        (Recurrent(batch_first=False), "[1, 5, 4]", "float", False),
        (nn.Embedding(200, 4), "[1, 5]", "long", True),
        (nn.BatchNorm1d(4, track_running_stats=False), "[2, 4]", "float", False),
    ],
)
def test_usual_layers(bench, model, shape, element, expected):
    assert bench.build(settings(shape, element), model).manifest["rows_independent"] == expected


class Remembering(nn.Module):
    def __init__(self):
        super().__init__()
        self.last = torch.zeros(1, 4)

    def forward(self, x):
        last, self.last = self.last, x
        return x + last


class SlowToChange(models.Counting):
    def forward(self, x):
        self.calls.add_(1)
        return x + (self.calls > 1e6)


@pytest.mark.parametrize(
    "model", [models.Counting(), Remembering(), SlowToChange(), models.Noisy()]
)
def test_a_model_that_keeps_state_is_named_as_such(bench, model):
    layer = bench.build(settings("[1, 4]"), model)
    assert ("keeps state between calls" in layer.text) != isinstance(model, models.Noisy)
    assert not layer.manifest["rows_independent"]
