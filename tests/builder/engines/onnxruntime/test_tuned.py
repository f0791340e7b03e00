"""Lambda gets the layout for its own CPU from any builder, and the weights travel once."""

import shutil

import onnx
import pytest
import torch
from torch import nn

from tests.support.layers import settings
from tests.support.skips import need
from torchcdk.builder.engines.onnxruntime import tuned
from torchcdk.errors import BuildError
from torchcdk.lambda_cpu import as_on_lambda
from torchcdk.local import start_zips

TEXT = settings("[1, 3, h, w]", reply="{output: {}}", engine="onnxruntime")
IMAGE = torch.randn(1, 3, 19, 11, generator=torch.Generator().manual_seed(0))


def convnet(seed=0):
    """With every way in which weights are blocked, and channels that fill no whole block."""
    torch.manual_seed(seed)
    return nn.Sequential(
        *(nn.Conv2d(3, 24, 5), nn.BatchNorm2d(24), nn.ReLU(), nn.Conv2d(24, 40, 3), nn.ReLU()),
        *(nn.Conv2d(40, 40, 3, groups=40), nn.Conv2d(40, 100, 1), nn.Conv2d(100, 64, 3)),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 50)),
    ).eval()


def test_the_weights_travel_once_and_are_right_on_every_cpu(bench):
    checked = bench.checked(TEXT, convnet())
    sizes = {name: file["size"] for name, file in checked.layer.manifest["files"].items()}
    assert sizes["model.ptc"] < sizes["model.ptc.avx2"] / 30
    expected = pytest.approx(convnet()(IMAGE)[0].tolist(), abs=1e-5)
    hidden = as_on_lambda(bench.folder)
    for env in ({}, {"TORCHCDK_TUNED": "0"}, hidden):
        with start_zips(*checked.zips, env) as function:
            assert function.invoke({"data": IMAGE.tolist()}).json()["output"] == expected
            assert "portable" not in function.log or env is not hidden or hidden is None


def test_weights_in_a_file_beside_the_graph(bench):
    file = bench.folder / "model.onnx"
    model = nn.Sequential(nn.Conv2d(3, 24, 5), nn.ReLU(), nn.Conv2d(24, 40, 3)).eval()
    names = {"input_names": ["x"], "dynamic_axes": {"x": [2, 3]}}
    torch.onnx.export(model, (IMAGE,), file, dynamo=False, **names)
    onnx.save(onnx.load(file), file, save_as_external_data=True, location="model.onnx.data")
    assert bench.checked(TEXT, file).layer.manifest["tuned"]


def test_a_library_that_the_loader_passes_over_hides_nothing(tmp_path):
    (folder := tmp_path / "with space").mkdir()
    assert not as_on_lambda(folder)


def no_convolutions():
    torch.manual_seed(0)
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, 5), nn.Tanh()).eval()


@pytest.mark.parametrize("model", [convnet, no_convolutions])
def test_every_build_gives_the_same_files(bench, model, monkeypatch):
    first = bench.build(TEXT, model()).manifest["files"]
    # As on a newer CPU, the layout is then made in another process.
    hidden = as_on_lambda(bench.folder)
    monkeypatch.setattr(tuned, "as_on_lambda", lambda _: hidden if hidden != {} else {"A": "1"})
    assert bench.build(TEXT, model()).manifest["files"] == first


@pytest.mark.slow
def test_an_emulator_gives_the_same_files(bench, monkeypatch):
    need(bool(shutil.which("valgrind")), "this needs valgrind")
    first = bench.build(TEXT, convnet()).manifest["files"]
    monkeypatch.setattr(tuned, "as_on_lambda", lambda _: None)
    assert bench.build(TEXT, convnet()).manifest["files"] == first


def test_a_builder_that_cannot_hide_its_cpu_says_so(bench, monkeypatch):
    for module in ("engines.onnxruntime.tuned", "check"):
        monkeypatch.setattr(f"torchcdk.builder.{module}.as_on_lambda", lambda _: None)
    monkeypatch.setattr(tuned, "_EMULATOR", ["no-such-program"])
    checked = bench.checked(TEXT, convnet())
    assert list(checked.layer.manifest["files"]) == ["model.ptc"]
    assert "ship without their faster layout" in checked.text
    assert "not on Lambda's" in checked.text


def test_a_wrong_graph_stops_the_build(bench, monkeypatch):
    other = bench.folder / "other.onnx"
    names = {"input_names": ["x"], "dynamic_axes": {"x": [0, 2, 3]}}
    torch.onnx.export(convnet(seed=1), (IMAGE,), other, dynamo=False, **names)
    monkeypatch.setattr(
        "torchcdk.builder.engines.onnxruntime.ship.save_tuned",
        lambda order, _, *rest: tuned.save_tuned(order, other, *rest),
    )
    with pytest.raises(BuildError, match=r"worst error .* \(limit 0.001\).*`tolerance`"):
        bench.build(TEXT, convnet(), custom_handler=True)
    with pytest.raises(BuildError, match="function does not answer as the original"):
        bench.checked(TEXT, convnet())


def test_weights_that_are_borrowed_wrongly_never_ship(bench, monkeypatch):
    monkeypatch.setattr(tuned, "difference", lambda *_: 1)
    layer = bench.build(TEXT, convnet())
    assert list(layer.manifest["files"]) == ["model.ptc"]
    torch.testing.assert_close(layer.run_ort(IMAGE)[0], convnet()(IMAGE))
