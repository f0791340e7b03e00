import base64
import io
import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from torch.nn import functional

from tests.tasks.photos import photo, post, request, upright
from torchcdk.errors import BuildError, Misfit
from torchcdk.local.drawing import drawn
from torchcdk.reference.fit import Feed, ModelFit
from torchcdk.sources.opening import load_spec
from torchcdk.tasks.image_segmenter.reference import SegmenterReference
from torchcdk.tasks.task import IMAGENET

pytestmark = pytest.mark.filterwarnings("ignore")
TEXT = "handler: image_segmenter\nengine: onnxruntime\n"


class Segmenter(nn.Module):
    def __init__(self, classes, stride=8):
        super().__init__()
        torch.manual_seed(0)
        self.head = nn.Conv2d(3, classes, stride, stride).requires_grad_(False)

    def forward(self, x):
        return {"aux": -self.head(x), "out": self.head(x)}


def logits_of(model, file):
    image = upright(file)
    size = [520 * side // min(image.size) for side in image.size]
    pixels = torch.tensor(np.array(image.resize(size, Image.Resampling.BILINEAR))) / 255
    pixels = (pixels - torch.tensor(IMAGENET["means"])) / torch.tensor(IMAGENET["stddevs"])
    return model(pixels.permute(2, 0, 1)[None])["out"]


def levels(png):
    return np.array(Image.open(io.BytesIO(base64.b64decode(png))))


@pytest.mark.parametrize("classes", [1, 5, 300])
def test_the_mask_is_the_best_class_at_the_photos_size(bench, classes):
    model, file = Segmenter(classes, 32), photo(orientation=6)
    reply = bench.checked(TEXT, model).ask(request(file))
    [scores] = functional.interpolate(logits_of(model, file), (150, 100), mode="bilinear")
    expected = (scores.argmax(0) if classes > 1 else scores[0] > 0).numpy()
    assert (levels(reply["mask"]) != expected).mean() < 1e-3
    largest = np.bincount(expected.flatten()).argmax()
    share = pytest.approx((expected == largest).mean(), abs=1e-3)
    assert reply["classes"][0] == {"index": largest, "label": str(largest), "share": share}

    sent, answer = (json.dumps(one).encode() for one in (request(file), reply))
    picture = Image.open(io.BytesIO(drawn(sent, answer, bench.folder / "out.png")))
    assert picture.size == (100, 150)
    assert picture.getpixel((99, 149)) != upright(file).getpixel((99, 149))


@pytest.mark.parametrize(("resize", "cuts"), [(40, True), ([32, 32], False)])
def test_a_crop_that_cuts_the_photo_is_a_doubt(bench, resize, cuts):
    layer = bench.build(f"{TEXT}input: {{resize: {resize}, crop: 32}}", Segmenter(2))
    assert ("cropped_mask" in layer.doubts) == cuts


def test_twelve_megapixels_as_a_file_and_in_torchserves_shape(workshop):
    model, large = Segmenter(21, 1), photo(4000, 3000, form="JPEG")
    with workshop.start(workshop.build(TEXT, model)) as function:
        reply = function.invoke(request(large)).json()
        file = function.invoke(post("/", large, "image/png")).json()
        served = function.invoke(post("/predictions/m", photo())).json()
        assert function.peak_memory_bytes < 300 << 20
    assert levels(reply["mask"]).shape == (3000, 4000)
    assert (file["headers"]["Content-Type"], file["body"]) == ("image/png", reply["mask"])
    best = logits_of(model, photo())[0].softmax(0).max(0)
    found = np.array(json.loads(served["body"]))
    assert (found[..., 0] != best.indices.numpy()).mean() < 1e-3
    np.testing.assert_allclose(found[..., 1], best.values, atol=1e-3)


def test_a_letterbox_is_taken_off_the_mask(bench):
    keep = nn.Conv2d(3, 3, 1, bias=False).requires_grad_(False)
    keep.weight.copy_(torch.eye(3)[..., None, None])
    image = Image.new("RGB", (128, 32), "red")
    image.paste("blue", (64, 0, 128, 32))
    image.paste("lime", (0, 16, 64, 32))
    image.save(file := io.BytesIO(), "PNG")
    checked = bench.checked(TEXT + "input: {letterbox: 64}\nnormalize: null", keep)
    mask = levels(checked.ask(request(file.getvalue()))["mask"])
    np.testing.assert_array_equal(mask, np.array(image).argmax(2))


def test_a_model_that_gives_no_map_is_refused(bench):
    with pytest.raises(BuildError, match=r"\[1, classes, height, width\]. The model gives"):
        bench.build(TEXT, nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()))


def studied(**shapes):
    fit = ModelFit(input_count=1, feeds=(Feed(name="data", position=0, input=0),))
    reference = SegmenterReference(load_spec({"handler": "image_segmenter"}), fit)
    trial = SimpleNamespace(outputs={name: -torch.ones(shape) for name, shape in shapes.items()})
    return reference.study([trial], (), lambda _: False)


@pytest.mark.parametrize(
    "shapes",
    [
        {"output0": (1, 116, 84), "output1": (1, 32, 16, 16)},
        {"classes": (1, 100, 151), "masks": (1, 100, 16, 16)},
        {"boxes": (1, 4), "scores": (1,), "masks": (1, 1, 64, 64)},
        {"0": (0, 4), "1": (0,), "2": (0, 1, 64, 64)},
    ],
    ids=["YOLO", "Mask2Former", "Mask R-CNN", "nothing found"],
)
def test_masks_of_objects_are_not_taken_for_classes(shapes):
    with pytest.raises(Misfit, match="masks of single objects"):
        studied(**shapes)


def test_a_map_of_classes_may_have_detections_beside_it():
    assert studied(boxes=(1, 252, 6), road=(1, 2, 64, 64)).notes["scores"] == "road"
