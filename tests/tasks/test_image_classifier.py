import base64

import numpy as np
import onnx
import pytest
import torch
from PIL import ExifTags, Image
from torch import nn

from tests.support.layers import onnx_file
from torchcdk.errors import BuildError
from torchcdk.reference.generated import photo_file

PLAIN = "handler: image_classifier\nnormalize: null\n"
IMAGE = "input: {{resize: null, crop: null{}}}\n"
PIXELS = torch.randint(256, (6, 5, 3), generator=torch.Generator().manual_seed(0)).byte()
REQUEST = {"data": base64.b64encode(photo_file(Image.fromarray(PIXELS.numpy()))).decode()}


class ChannelsLast(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.colours = nn.Linear(3, 4).requires_grad_(False)

    def forward(self, pixels):
        return self.colours(pixels).cumsum(1).mean((1, 2))


@pytest.mark.parametrize("how", ["declared", "written", "found"])
def test_a_channels_last_model_gets_its_layout(bench, how):
    model = source = ChannelsLast()
    if how == "declared":
        source = onnx_file(bench, model, (torch.ones(1, 8, 8, 3),), ["pixels"], [1, 2])
    text = PLAIN + IMAGE.format(", layout: nhwc" * (how == "written")) + "engine: onnxruntime"
    checked = bench.checked(text, source)
    best = model(PIXELS[None] / 255).softmax(1)[0].max(0)
    found = checked.ask(REQUEST)["classes"][0]
    assert (found["index"], found["probability"]) == (
        best.indices,
        pytest.approx(best.values.item()),
    )
    assert "channels last" in checked.text


def test_an_ultralytics_export_brings_its_size_and_names_and_is_not_normalized(bench):
    model = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Softmax(1))
    file = onnx_file(bench, model, (torch.ones(1, 3, 8, 8),), ["images"])
    notes = {"task": "classify", "imgsz": "[8, 8]", "names": "{0: 'red', 1: 'green', 2: 'blue'}"}
    onnx.helper.set_model_props(graph := onnx.load(file), notes)
    onnx.save(graph, file)
    checked = bench.checked("handler: image_classifier\nengine: onnxruntime", file)
    green = photo_file(Image.new("RGB", (20, 12), (0, 255, 0)))
    best = checked.ask({"data": base64.b64encode(green).decode()})["classes"][0]
    assert (best["label"], best["probability"]) == ("green", pytest.approx(np.e / (np.e + 2)))


def test_the_request_may_hold_pixels_in_place_of_a_photo(bench):
    model = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
    checked = bench.checked(PLAIN + "input: {type: float, shape: [1, 3, 1, 1]}", model)
    best = checked.ask({"data": [0, 255, 0]})["classes"][0]
    assert (best["index"], best["probability"]) == (1, pytest.approx(np.e / (np.e + 2)))


def test_a_written_layout_is_not_overruled(bench):
    with pytest.raises(BuildError, match="does not take what the settings give"):
        bench.build(PLAIN + "input: {layout: nchw}", ChannelsLast())


def test_an_explanation_is_in_the_requests_layout_whatever_the_models(bench):
    model = ChannelsLast()
    checked = bench.checked(PLAIN + IMAGE.format("") + "explain: true", model)
    reply = checked.ask(REQUEST | {"action": "explain", "target": 2})
    pixels = (PIXELS[None] / 255).requires_grad_()
    [slopes] = torch.autograd.grad(model(pixels)[0, 2], pixels)
    expected = (slopes * pixels).permute(0, 3, 1, 2)
    assert reply["shape"] == [1, 3, 6, 5]
    assert reply["attributions"] == pytest.approx(expected.flatten().tolist(), abs=1e-6)


@pytest.mark.parametrize("resize", [20, [12, 30]])
def test_a_draft_has_pillows_pixels(bench, resize):
    """The build's check compares the function with Pillow on each example."""
    (bench.folder / "photos").mkdir()
    pixels = np.random.default_rng(0).integers(0, 256, (403, 333, 3), np.uint8)
    for number, size in enumerate([(19, 25), (45, 83), (170, 81), (161, 403), (333, 250)]):
        for orientation, options in ((1, {}), (6, {"progressive": True}), (8, {"subsampling": 0})):
            (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
            file = bench.folder / "photos" / f"{number}-{orientation}.jpg"
            Image.fromarray(pixels[: size[1], : size[0]]).save(file, exif=exif, **options)
    Image.fromarray(pixels).save(bench.folder / "photos" / "whole.png")
    text = f"input: {{type: image, resize: {resize}, crop: 12, draft: true}}\nexamples: photos"
    checked = bench.checked(f"{text}\nreturn: {{output: {{}}}}\nengine: onnxruntime", nn.Identity())
    assert "on 16 examples" in checked.text
    assert checked.report.error == 0
    if resize == 20:
        photo = Image.open(file := bench.folder / "photos" / "4-1.jpg")
        photo.draft("RGB", (20, 20))
        assert photo.size == (42, 32)
        expected = np.array(photo.resize((26, 20), Image.Resampling.BILINEAR).crop((7, 4, 19, 16)))
        reply = checked.ask({"data": base64.b64encode(file.read_bytes()).decode()})
        assert reply["output"] == expected.transpose(2, 0, 1).flatten().tolist()
