"""examples/custom_handler, built through `handler_dir`: today's, and that of the last release."""

import base64
import io
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from tests.support.workshop import ROOT

EXAMPLE = ROOT / "examples" / "custom_handler"


class LeftEdge(torch.nn.Module):
    """Scores each channel by the picture's left edge, so that a mirror image scores otherwise."""

    def forward(self, image):
        return image[:, :, :, 0].mean(2)


@pytest.fixture(scope="module", params=["reads the plan", "declares its settings"])
def function(request, workshop, tmp_path_factory):
    handler = EXAMPLE / "handler"
    if request.param == "declares its settings":
        handler = tmp_path_factory.mktemp("handler")
        shutil.copy(ROOT / "tests/release/handlers/example.cpp", handler)
    settings = (EXAMPLE / "torchlambda.yaml").read_text()
    package = workshop.build(settings, model=LeftEdge(), handler_dir=handler)
    with workshop.start(package) as function:
        yield function


def request(left, right):
    pixels = np.empty((256, 256, 3), np.uint8)
    pixels[:, :128], pixels[:, 128:] = left, right
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return {"data": base64.b64encode(file.getvalue()).decode()}


@pytest.mark.parametrize(
    ("left", "right", "verdict"),
    [((90, 0, 0), (0, 255, 0), "1"), ((120, 100, 90), (100, 110, 100), "unsure")],
)
def test_inference_and_the_reply_are_the_users_own(function, left, right, verdict):
    colour = torch.tensor([left, right]).div(255).mean(0)
    scores = (colour - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    reply = function.invoke(request(left, right)).json()
    got = {entry["index"]: entry["probability"] for entry in reply["classes"]}
    assert got == pytest.approx(dict(enumerate(scores.softmax(0).tolist())), abs=1e-5)
    assert reply["verdict"] == verdict


def test_the_users_refusal_fails_one_item_of_a_batch_alone(function):
    blank, green = request((7, 8, 9), (7, 8, 9)), request((0, 255, 0), (0, 200, 0))
    refused, answered = function.invoke({"instances": [blank, green]}).json()["predictions"]
    assert refused == {"error": {"type": "InvalidInput", "message": "The picture is blank."}}
    assert answered["verdict"] == "1"
