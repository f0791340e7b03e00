"""The real zips under AWS's Runtime Interface Emulator, with nothing but glibc 2.34."""

import base64
import io

import pytest
import torch
from PIL import Image

from model_build.resnet18.export import pretrained
from tests.lambda_src.handler.models import Table, assert_scores
from tests.support.bare_root import bare_root


def test_resnet18_labels_an_image_as_pytorch_does(resnet18):
    image = Image.effect_mandelbrot((256, 256), (-2, -1.5, 1, 1.5), 60).convert("RGB")
    image.save(file := io.BytesIO(), "PNG")
    pixels = torch.frombuffer(
        bytearray(image.crop((16, 16, 240, 240)).tobytes()), dtype=torch.uint8
    )
    pixels = pixels.view(1, 224, 224, 3) / 255 - torch.tensor([0.485, 0.456, 0.406])
    pixels = (pixels / torch.tensor([0.229, 0.224, 0.225])).permute(0, 3, 1, 2)
    expected = pretrained()(pixels).softmax(1)[0].topk(5)

    with bare_root(resnet18.function.path, resnet18.layer.path) as invoke:
        assert invoke({"data": "not an image"})["errorType"] == "InvalidInput"
        classes = invoke({"data": base64.b64encode(file.getvalue()).decode()})["classes"]
    assert [entry["index"] for entry in classes] == expected.indices.tolist()
    probabilities = [entry["probability"] for entry in classes]
    assert probabilities == pytest.approx(expected.values.tolist(), abs=1e-4)


def test_onnxruntime_runs(onnx_table):
    with bare_root(onnx_table.function.path, onnx_table.layer.path) as invoke:
        assert_scores(invoke({"row": [1, 2, 3]}), Table(), [[1, 2, 3]])


def test_a_full_tmp_is_named(libtorch_table):
    with bare_root(
        libtorch_table.function.parts, libtorch_table.layer.path, tmp_size="20m"
    ) as invoke:
        message = invoke({"row": [1, 2, 3]})["errorMessage"]
    assert "No space left on device" in message
    assert "ephemeral_storage_size" in message
