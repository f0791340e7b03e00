"""Photos through the packaged ResNet-18, against Pillow and eager PyTorch."""

import base64

import pytest
import torch
from PIL import Image

from model_build.resnet18.export import pretrained
from tests.lambda_src.inputs.image.files import exif, noise, save
from tests.lambda_src.inputs.image.reference import reference

MEANS = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
STDDEVS = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)


@pytest.fixture(scope="module")
def check(workshop, resnet18):
    model = pretrained()

    def check(file):
        pixels = torch.tensor(reference(file, 256, (224, 224)))
        with torch.no_grad():
            expected = model((pixels / 255 - MEANS) / STDDEVS).softmax(1)[0]
        classes = function.invoke({"data": base64.b64encode(file).decode()}).json()["classes"]
        probabilities = [entry["probability"] for entry in classes]
        indices = [entry["index"] for entry in classes]
        assert indices[0] == expected.argmax()
        assert probabilities == pytest.approx(expected[indices].tolist(), abs=0.005)

    with workshop.start(resnet18) as function:
        yield check


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_made_picture(check, kind):
    picture = noise(12, 9).resize((640, 480), Image.Resampling.BICUBIC)
    check(save(picture, kind, exif=exif(6)))


def test_real_photos(check, shared_data):
    folders = ("torchserve", "mms", "exif-orientation")
    photos = [path for folder in folders for path in (shared_data / folder).glob("*.jpg")]
    assert photos
    for photo in photos:
        check(photo.read_bytes())
