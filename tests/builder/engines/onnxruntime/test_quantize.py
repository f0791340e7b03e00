from types import SimpleNamespace

import onnx
import pytest
import torch
from torch import nn

from tests.builder.engines.onnxruntime.shipping import Functions, assert_same, exported, traced
from torchcdk.builder.engines.onnxruntime import optimise
from torchcdk.builder.engines.onnxruntime.quantize import quantize
from torchcdk.builder.engines.onnxruntime.rewrites import rewrite_model
from torchcdk.builder.engines.onnxruntime.session import OrtRunner

on_both_exporters = pytest.mark.parametrize("export", [traced, exported])


def int8(export, model, inputs, folder):
    graph = export(model, inputs)
    rewrite_model(graph)
    onnx.save(graph, folder / "model.onnx")
    optimise.save_simplified(folder / "model.onnx", folder / "simplified.onnx")
    spec = SimpleNamespace(examples=["example.json"], path=folder / "torchcdk.yaml")
    shipment = SimpleNamespace(spec=spec, source=folder / "model.pt", scratch=folder)
    quantized = quantize(shipment, folder / "simplified.onnx", [inputs])
    optimise.save_portable(quantized.graph, folder / "model.ort")
    runner = OrtRunner(folder / "model.ort")
    return lambda *tensors: next(iter(runner(tensors).values()))


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@on_both_exporters
def test_linear_layers(export, tmp_path):
    model, x = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 2)), torch.randn(2, 64)
    assert_same(int8(export, model, [x], tmp_path)(x), model(x), atol=0.03)
    assert b"DynamicQuantizeMatMul" in (tmp_path / "model.ort").read_bytes()


@on_both_exporters
def test_weights_that_a_table_and_two_layers_share(export, tmp_path):
    table, linear = nn.Embedding(16, 16), nn.Linear(16, 16)
    table.weight = linear.weight
    model, ids = nn.Sequential(table, linear, nn.Tanh(), linear), torch.arange(16)
    assert_same(int8(export, model, [ids], tmp_path)(ids), model(ids), atol=0.02)


@on_both_exporters
def test_convolutions_around_a_pool(export, tmp_path):
    model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(8, 8, 3))
    x = torch.randn(2, 3, 12, 12)
    assert_same(int8(export, model, [x], tmp_path)(x), model(x), atol=0.05)
    assert b"QLinearConv" in (tmp_path / "model.ort").read_bytes()


@on_both_exporters
def test_a_divisor_of_zero_is_still_named(export, tmp_path):
    model = Functions(lambda x, y: model.linear((x // y).float()))
    model.linear = nn.Linear(4, 4)
    x, y = torch.ones(2, 1, 4, dtype=torch.long)
    with pytest.raises(Exception, match="integer division by zero"):
        int8(export, model, [x.clone(), y.clone()], tmp_path)(x, y - 1)


@pytest.mark.parametrize("kind", ["convolution", "depthwise", "linear"])
def test_weights_are_rounded_against_their_inputs(kind, tmp_path, monkeypatch):
    """Where inputs go together, most of the nearest rounding's error can be made up for."""
    model = {
        "convolution": nn.Conv2d(16, 8, 3, stride=2, padding=(1, 0)),
        "depthwise": nn.Conv2d(16, 16, 5, groups=16),
        "linear": nn.Linear(24, 64),
    }[kind].requires_grad_(False)
    model.weight.flatten(1)[:, 0] = 3  # so that the steps are coarse
    smooth = nn.functional.interpolate(torch.rand(4, 2, 3, 3), (24, 24), mode="bilinear")
    x = smooth.repeat(1, 8, 1, 1)
    fitted = (int8(traced, model, [x], tmp_path)(x) - model(x)).abs().mean()
    monkeypatch.setattr(
        "torchcdk.builder.engines.onnxruntime.quantize.round_again", lambda *_: None
    )
    assert fitted < 0.7 * (int8(traced, model, [x], tmp_path)(x) - model(x)).abs().mean()
