"""Whole graphs: what is left alone, what is named, and the forms that a file may have."""

from math import nan

import onnx
import pytest
import torch
from torch import nn

from tests.builder.engines.onnxruntime.shipping import (
    assert_same,
    exported,
    kinds,
    parsed,
    shipped,
    traced,
)
from tests.support.layers import settings
from torchcdk.builder.engines.onnxruntime import lay_out, optimise
from torchcdk.builder.engines.onnxruntime.rewrites import Notes, rewrite, rewrite_model
from torchcdk.builder.engines.onnxruntime.session import OrtRunner

FAR = torch.tensor([[1013.2, 1013.5, 1013.1, 1012.9]])


def classifier(depth):
    layers = [nn.Conv2d(3, 16, 3), nn.ReLU(), nn.MaxPool2d(2)]
    for _ in range(depth - 1):
        layers += [nn.Conv2d(16, 16, 3, padding=1), nn.ReLU6()]
    return nn.Sequential(
        *layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 8), nn.ReLU()
    )


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.linear = nn.Embedding(10, 16), nn.Linear(16, 16)
        self.first, self.second = nn.LayerNorm(16), nn.LayerNorm(16)

    def forward(self, ids):
        hidden = self.first(self.table(ids))
        return self.second(hidden + self.linear(nn.functional.gelu(hidden)))


def test_an_encoder_is_left_alone(tmp_path):
    source = tmp_path / "source.onnx"
    onnx.save(traced(Encoder(), [torch.tensor([[1, 2]])]), source)
    result = rewrite(source, tmp_path / "target.onnx")
    assert (result.graph, result.notes) == (source, Notes())


@pytest.mark.parametrize("weights", ["table.weight", "linear.bias", "first.bias"])
def test_weights_may_take_an_encoder_far_from_zero(weights, tmp_path):
    model, ids = Encoder(), torch.tensor([[1, 2]])
    model.get_parameter(weights).data += 1000
    if weights == "first.bias":
        model.linear.weight.data *= 1e-3
    assert_same(shipped(traced(model, [ids]), tmp_path)(ids)[0], model(ids), atol=1e-3)


@pytest.mark.parametrize("export", [traced, exported])
@pytest.mark.parametrize("depth", [1, 4])
def test_a_nan_spoils_its_own_image_only(export, depth, tmp_path):
    model, images = classifier(depth), torch.randn(2, 3, 10, 10)
    graph = export(model, [images])
    runs = [shipped(graph, tmp_path)]
    assert kinds(graph).count("MaxPool") == (2 if depth == 1 else 1)
    onnx.save(graph, tmp_path / "model.onnx")
    lay_out.main(tmp_path, str(tmp_path / "model.onnx"))
    runs.append(lambda x: list(OrtRunner(tmp_path / "tuned.ort")([x]).values()))
    for corner in (0, 9):
        spoiled = images.clone()
        spoiled[1, 0, corner, corner] = nan
        for run in runs:
            assert_same(run(spoiled)[0], model(spoiled), atol=1e-5)


def test_finite_inputs_need_no_care_for_nan():
    graph = traced(classifier(1), [torch.randn(1, 3, 10, 10)])
    before = kinds(graph)
    rewrite_model(graph, finite_inputs=True)
    assert kinds(graph) == before


def test_arithmetic_on_sizes_is_left_alone():
    graph = parsed(
        "g (float[n] x) => (int64[1] z) <int64[1] two = {2}>"
        "{ size = Shape(x) half = Div(size, two) z = Max(half, two) }"
    )
    rewrite_model(graph)
    assert kinds(graph) == ["Shape", "Div", "Max"]


@pytest.mark.parametrize("opset", [11, 13, 17, 18])
def test_a_file_of_any_opset_with_its_weights_beside_it(opset, tmp_path):
    model = nn.Sequential(nn.LayerNorm(4), nn.Linear(4, 400), nn.LogSigmoid(), nn.MaxPool1d(2))
    model[1].weight.data *= 20
    (tmp_path / "given").mkdir()
    source = tmp_path / "given/model.onnx"
    torch.onnx.export(model, (FAR[None],), source, opset_version=opset, dynamo=False)
    onnx.save(onnx.load(source), source, save_as_external_data=True)
    optimise.save_portable(rewrite(source, tmp_path / "new.onnx").graph, tmp_path / "model.ort")
    (actual,) = OrtRunner(tmp_path / "model.ort")([FAR[None]]).values()
    assert_same(actual, model(FAR[None]), atol=0.03)


def test_a_local_function_is_mended(tmp_path):
    graph = parsed(
        "g (int64[4] x) => (int64[4] y) { y = local.sign(x) }"
        '<domain: "local", opset_import: ["" : 20]> sign (a) => (b) { b = Sign(a) }'
    )
    assert shipped(graph, tmp_path)(torch.full([4], 3_000_000_000))[0].tolist() == [1] * 4


def test_group_normalization_far_from_zero(tmp_path):
    graph = parsed(
        "g (float[1, 2, 2] x) => (float[1, 2, 2] y) <float[2] w = {1, 1}, float[2] b = {0, 0}>"
        "{ y = GroupNormalization <num_groups = 1> (x, w, b) }",
        opset=21,
    )
    x = FAR.view(1, 2, 2)
    assert_same(shipped(graph, tmp_path)(x)[0], nn.functional.group_norm(x, 1), atol=1e-3)


@pytest.mark.parametrize("export", [traced, exported])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision(export, dtype, tmp_path):
    torch.manual_seed(0)
    model = nn.Sequential(Encoder(), nn.Conv1d(2, 2, 3), nn.MaxPool1d(2), nn.LayerNorm(7))
    model, ids = model.append(nn.LogSigmoid()).to(dtype), torch.tensor([[1, 2]])
    (actual,) = shipped(export(model, [ids]), tmp_path)(ids)
    assert_same(actual.float(), model(ids).float(), atol=8 * torch.finfo(dtype).eps)


@pytest.mark.parametrize(
    ("body", "opset", "named"),
    [
        ("y = com.microsoft.SkipLayerNormalization(x, x, x)", 20, "SkipLayerNormalization"),
        ("y = Sigmoid(x)", 6, "opset 6"),
    ],
)
def test_what_cannot_be_mended_is_named(body, opset, named):
    (doubt,) = rewrite_model(parsed(f"g (float[4] x) => (float[4] y) {{ {body} }}", opset))
    assert named in doubt


def test_an_old_graph_is_mended_where_its_opset_allows(tmp_path):
    graph, x = (
        parsed("g (float[2] x) => (float[2] y) { y = Sigmoid(x) }", 7),
        torch.tensor([-20.0, 1]),
    )
    assert_same(shipped(graph, tmp_path)(x)[0], x.sigmoid())


def test_types_are_known_past_onnx_runtimes_own_operators(tmp_path):
    graph = parsed(
        "g (float[4] x) => (float[1] y) { g = com.microsoft.Gelu(x) y = ReduceMax(g) }", 17
    )
    assert shipped(graph, tmp_path)(torch.tensor([1, 2, nan, 0]))[0].isnan()


def test_a_mean_of_millions_of_values(tmp_path):
    graph = parsed("g (float[n] x) => (float y) { y = ReduceMean <keepdims = 0> (x) }")
    x = torch.full([9_000_000], 0.7)
    assert_same(shipped(graph, tmp_path)(x)[0], x.mean(), rtol=1e-5)


def test_what_cannot_be_mended_is_a_doubt_of_the_build(bench):
    class Net(nn.Module):
        def forward(self, x):
            return x.logcumsumexp(1)

    file = bench.folder / "net.pt2"
    torch.export.save(torch.export.export(Net(), (FAR,)), file)
    layer = bench.build(settings("[1, 4]", engine="onnxruntime"), file)
    assert "logcumsumexp" in layer.doubts["onnx_operators"]
