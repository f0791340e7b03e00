"""torchlambda's own way of working, command by command, with ResNet-18 in a bare root."""

import base64
import zipfile
from pathlib import Path

import pytest
import torch

from model_build.resnet18.export import pretrained
from tests.support.bare_root import bare_root
from tests.support.workshop import BUILDER, ROOT
from torchcdk.bundling.sizes import ZIP_LIMIT_BYTES

TUTORIAL = """\
input:
  shape: [1, 3, width, height]
  type: byte
  cast: float
  divide: 255
normalize:
  means: [0.485, 0.456, 0.406]
  stddevs: [0.229, 0.224, 0.225]
return:
  result:
    operations: argmax
    type: int
    name: label
    item: true
"""
BUNDLING = ("--bundling", BUILDER.bundling)


@pytest.fixture(scope="module")
def resnet():
    return torch.jit.trace(pretrained(), torch.zeros(1, 3, 64, 64))


@pytest.fixture
def layer(torchcdk, resnet):
    resnet.save("model.ptc")
    assert "warning" not in torchcdk("layer", "./model.ptc").stderr
    return Path("model.zip")


def pictures(*sizes):
    """Smooth blotches, which ResNet-18 tells apart, where it gives all noise one label."""
    generator = torch.Generator().manual_seed(0)
    for size in sizes:
        blotches = torch.rand(1, 3, 6, 6, generator=generator) * 255
        yield torch.nn.functional.interpolate(blotches, size, mode="bilinear").byte()


def probabilities(resnet, pixels):
    means = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
    stddevs = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)
    with torch.no_grad():
        return resnet((pixels / 255 - means) / stddevs).softmax(1)[0]


def as_base64(pixels):
    return {"data": base64.b64encode(pixels.numpy().tobytes()).decode()}


def unzipped_bytes(*paths):
    total = 0
    for path in paths:
        with zipfile.ZipFile(path) as archive:
            total += sum(entry.file_size for entry in archive.infolist())
    return total


def test_the_tutorial(torchcdk, resnet, layer):
    Path("torchlambda.yaml").write_text(TUTORIAL)
    Path("torchlambda.zip").write_text("left by an earlier build")
    torchcdk("template", "--yaml", "torchlambda.yaml")
    torchcdk("build", "./torchlambda", "--compilation", "-Wall -O2", *BUNDLING)

    assert unzipped_bytes("torchlambda.zip", layer) < ZIP_LIMIT_BYTES
    with zipfile.ZipFile("torchlambda.zip") as function:
        assert not [name for name in function.namelist() if "libaws" in name or "libcurl" in name]
    labels = set()
    with bare_root(Path("torchlambda.zip"), layer) as invoke:
        for pixels in pictures((64, 64), (96, 160), (224, 224)):
            width, height = pixels.shape[2:]
            reply = invoke({"data": pixels.flatten().tolist(), "width": width, "height": height})
            assert reply == {"label": probabilities(resnet, pixels).argmax().item()}
            labels.add(reply["label"])
    assert len(labels) > 1


def test_the_template_with_no_settings(torchcdk, resnet, layer):
    torchcdk("template")
    torchcdk("build", "torchlambda", "--destination", "out/function.zip", *BUNDLING)
    (pixels,) = pictures((64, 64))
    with bare_root(Path("out/function.zip"), layer) as invoke:
        assert invoke(as_base64(pixels)) == {"label": probabilities(resnet, pixels).argmax().item()}


def test_a_hand_written_handler_on_the_aws_sdk(torchcdk, resnet, layer):
    options = ("--aws-components", "s3", "--compilation", "-O0", *BUNDLING)
    torchcdk("build", ROOT / "examples/torchlambda_style", *options)
    assert unzipped_bytes("torchlambda.zip", layer) < ZIP_LIMIT_BYTES

    (pixels,) = pictures((96, 96))
    best = probabilities(resnet, pixels).max(0)
    with bare_root(Path("torchlambda.zip"), layer) as invoke:
        assert invoke({"data": "AAAAAA=="})["errorType"] == "InvalidInput"
        assert invoke(as_base64(pixels)) == {
            "label": best.indices.item(),
            "probability": pytest.approx(best.values.item(), abs=1e-4),
        }


def test_a_compile_error_names_the_users_file_and_keeps_the_old_zip(torchcdk):
    Path("source").mkdir()
    Path("source/broken.cpp").write_text("int main() {\n  return ANSWER + missing;\n}\n")
    Path("torchlambda.zip").write_text("old")
    errors = torchcdk("build", "source", "--compilation", "-DANSWER=1", *BUNDLING, status=1).stderr
    assert "broken.cpp:2" in errors
    assert errors.count("was not declared") == 1
    assert Path("torchlambda.zip").read_text() == "old"
