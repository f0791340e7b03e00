"""One layer serves a hand-edited handler, with `.fit_to_model` or without."""

import pytest
import torch
from torch import nn

from tests.support.layers import settings

SWAPPED = """
input: [{name: weight, type: float, shape: [1, 2]}, {name: price, type: float, shape: [1, 2]}]
return: {output: {}}
"""
SKIPPING = """
import torch

class Net(torch.nn.Linear):
    def __init__(self):
        super().__init__(1, 1)

    def forward(self, price, tax=0, weight=0, **more):
        return price + tax - weight
"""


class Difference(nn.Module):
    def forward(self, price, weight):
        return price - weight


class Taxed(nn.Module):
    """Its rows affect each other only through an argument that the settings do not name."""

    def forward(self, price, tax: torch.Tensor | None = None, weight: torch.Tensor | None = None):
        if tax is not None:
            price = price + tax.sum()
        return price if weight is None else price - weight


def test_a_graph_takes_its_inputs_in_the_models_own_order(bench):
    layer = bench.build(f"{SWAPPED}engine: onnxruntime", Difference(), custom_handler=True)
    assert layer.run_ort(torch.full((1, 2), 10.0), torch.ones(1, 2))[0].tolist() == [[9, 9]]
    assert [feed["input"] for feed in layer.manifest["fit"]["feeds"]] == [1, 0]
    assert "only if it has `.fit_to_model`" in layer.text
    assert not layer.doubts


def test_rows_share_a_pass_only_if_both_kinds_give_the_same_arguments(bench):
    assert bench.build(SWAPPED, Taxed()).manifest["rows_independent"]
    assert not bench.build(SWAPPED, Taxed(), custom_handler=True).manifest["rows_independent"]
    plain = bench.build(settings("[1, 2]"), Taxed(), custom_handler=True)
    assert plain.manifest["rows_independent"]
    assert not plain.manifest["fit"]["feeds"]


@pytest.mark.parametrize("is_custom", [True, False])
@pytest.mark.parametrize("engine", ["libtorch", "onnxruntime"])
def test_a_graph_that_passes_over_an_argument_is_a_doubt(bench, engine, is_custom):
    layer = bench.build(f"{SWAPPED}engine: {engine}", Taxed(), custom_handler=is_custom)
    assert list(layer.doubts) == ["argument_order"] * (is_custom and engine == "onnxruntime")


def test_so_is_a_trace_of_a_class_that_does(bench):
    bench.write("net.py", SKIPPING)
    torch.save(nn.Linear(1, 1).state_dict(), weights := bench.folder / "net.pth")
    text = f"{SWAPPED}model_file: net.py"
    doubt = bench.build(text, weights, custom_handler=True).doubts["argument_order"]
    assert "takes only price, weight, and not tax" in doubt


def test_it_may_feed_the_model_otherwise_than_the_settings_say(bench):
    model = nn.Linear(4, 3)
    layer = bench.build(settings("[1, 5]"), model, custom_handler=True)
    assert torch.equal(layer.script().weight, model.weight)
    assert "Left to the custom handler" in layer.text
    assert not layer.manifest["fit"]["feeds"]
    assert not layer.manifest["rows_independent"]
    assert layer.report.probe is None
