"""`form: image`: super-resolution, background removal and depth, against PyTorch and Pillow."""

import base64
import io
import json

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from torch.nn import functional

from tests.support import doors
from tests.tasks.photos import photo, post, request, upright
from torchcdk.errors import BuildError, SettingsError
from torchcdk.local.drawing import drawn
from torchcdk.local.url_event import Response, url_event
from torchcdk.tasks.image_maker.distance import PICTURE, as_expected

pytestmark = pytest.mark.filterwarnings("ignore")
ORT = "\nengine: onnxruntime"


def settings(fields, steps=""):
    return f"input: {{type: image, cast: float, divide: 255, {steps}}}\nreturn: [{fields}]"


def pixels(file, size=None):
    image = upright(file)
    image = image.resize(size, Image.Resampling.BILINEAR) if size else image
    return torch.tensor(np.array(image)).permute(2, 0, 1)[None] / 255


def opened(png):
    return Image.open(io.BytesIO(base64.b64decode(png) if isinstance(png, str) else png))


def assert_saved_as(picture, values):
    """As torchvision's `save_image` rounds, but for ties."""
    levels = values.mul(255).add(0.5).clamp(0, 255).byte().permute(1, 2, 0).numpy()
    apart = np.abs(np.atleast_3d(np.array(picture)).astype(int) - levels)
    assert apart.max() <= 1
    assert apart.mean() < 0.005


def http(checked, event):
    return Response.of_reply(json.dumps(checked.ask(event)).encode())


class Enlarger(nn.Module):
    def __init__(self, scale=1.0):
        super().__init__()
        torch.manual_seed(0)
        self.detail, self.scale = nn.Conv2d(3, 12, 3, padding=1).requires_grad_(False), scale

    def forward(self, x):
        detail = functional.pixel_shuffle(self.detail(x), 2) / 5
        return (functional.interpolate(x, scale_factor=2.0) + detail) * self.scale


class Matter(nn.Module):
    """Logits at two sizes, and a depth with no axis for its channel."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.head = nn.Conv2d(3, 1, 4, 4).requires_grad_(False)

    def forward(self, x):
        logits = (self.head(x) - self.head(x).mean()) * 60
        return [functional.avg_pool2d(logits, 2), logits, logits[:, 0].abs() * 7 + 100]


MATTE = "from: 1, operations: sigmoid, form: image"
MATTER = settings(
    f"{{name: cut, {MATTE}, cutout: true}}, {{name: mask, {MATTE}}}, {{name: far, from: 2, "
    "form: image, range: auto, size: photo}, {name: mean, from: 2, operations: mean, item: true}",
    "resize: [64, 64]",
)


@pytest.mark.parametrize("engine", ["libtorch", "onnxruntime"])
def test_a_photo_of_any_size_is_enlarged(bench, engine):
    text = settings("{name: large, form: image}") + f"\nengine: {engine}"
    checked, files = bench.checked(text, Enlarger()), [photo(37, 21), photo(3, 4, orientation=6)]
    assert not checked.warnings
    reply = checked.ask({"instances": [request(files[0]), "bm8=", request(files[1])]})
    first, bad, second = reply["predictions"]
    assert bad["error"]["type"] == "InvalidInput"
    for file, answer in zip(files, (first, second), strict=True):
        assert_saved_as(opened(answer["large"]), Enlarger()(pixels(file))[0])

    noise = np.random.default_rng(0).integers(0, 256, (700, 900, 3), np.uint8)
    Image.fromarray(noise).save(large := io.BytesIO(), "PNG", compress_level=0)
    refused = http(checked, post("/", large.getvalue(), "image/png"))
    assert refused.status == 413
    assert b"1800 by 1400 pixels" in refused.body
    assert b"Accept: image/jpeg" in refused.body
    assert opened(http(checked, post("/", large.getvalue(), "image/jpeg")).body).size == (
        1800,
        1400,
    )


def test_a_cutout_a_matte_and_a_depth_through_each_route(bench):
    checked, file = bench.checked(MATTER + ORT, Matter()), photo(orientation=6)
    assert not checked.warnings
    reply = checked.ask(request(file))
    _, logits, depth = Matter()(pixels(file, (64, 64)))
    assert_saved_as(opened(reply["mask"]), logits.sigmoid()[0])
    [far] = functional.interpolate(depth[None], (150, 100), mode="bilinear")
    assert_saved_as(opened(reply["far"]), (far - far.min()) / (far.max() - far.min()))
    assert reply["mean"] == pytest.approx(float(depth.mean()))
    [alpha] = functional.interpolate(logits.sigmoid(), (150, 100), mode="bilinear")
    cut = opened(reply["cut"])
    assert_saved_as(cut.getchannel("A"), alpha)
    seen = np.array(cut)[..., 3:] > 0
    assert 0.1 < seen.mean() < 0.95
    assert np.array_equal(np.array(cut)[..., :3], np.array(upright(file)) * seen)

    for path in ("/", "/predictions/model"):
        assert http(checked, post(path, file, "image/*")).body == base64.b64decode(reply["cut"])
    assert json.loads(http(checked, post("/predictions/model", file)).body) == reply
    assert http(checked, post("/", file, "text/csv")).status == 406
    on_white = Image.alpha_composite(Image.new("RGBA", cut.size, "white"), cut).convert("RGB")
    jpeg = http(checked, post("/", file, "image/jpeg"))
    saved = drawn(b"{}", json.dumps(reply).encode(), bench.folder / "cut.jpg")
    assert jpeg.headers["Content-Type"] == "image/jpeg"
    for one in (opened(jpeg.body), opened(saved)):
        assert one.format == "JPEG"
        assert np.abs(np.array(one, int) - np.array(on_white)).mean() < 4

    tensor = {"name": "data", "datatype": "BYTES", "shape": [1], "data": [request(file)["data"]]}
    body = json.dumps({"inputs": [tensor]}).encode()
    answer = http(checked, url_event("POST", "/v2/models/model/infer", [], body))
    assert json.loads(answer.body)["outputs"][1] == tensor | {
        "name": "mask",
        "data": [reply["mask"]],
    }


class Dimmer(nn.Module):
    def forward(self, x, gain: float = 1.0):
        return x * gain


DIMMER = """
input:
  - {type: image, cast: float, divide: 255}
  - {name: gain, type: float, shape: [], default: 0.4}
return: [{name: dim, form: image}]
engine: onnxruntime
"""


def test_stored_results_hold_the_picture(workshop):
    package, file = workshop.build(DIMMER, Dimmer(), s3_client=True), photo()
    with doors.local_s3() as s3, workshop.start(package, s3.env) as function:
        for reply in (
            doors.through_a_queue(function, s3, request(file)),
            doors.through_a_bucket(function, s3, "a.png", file),
            doors.through_a_bulk_job(function, s3, "b.png", file),
        ):
            assert_saved_as(opened(reply["dim"]), pixels(file)[0] * 0.4)


class LastChannels(nn.Module):
    def forward(self, x):
        return x.permute(0, 2, 3, 1)


def test_order_range_layout_and_padding_are_undone(bench):
    steps = "order: bgr, fit_inside: 60, pad: 64, normalize: {means: 0.5, stddevs: 0.5}"
    text = settings("{name: same, form: image, range: [-1, 1], size: photo}", steps)
    checked, file = bench.checked(text + ORT, LastChannels()), photo(60, 40)
    assert not checked.warnings
    assert np.array_equal(opened(checked.ask(request(file))["same"]), upright(file))


class Root(nn.Module):
    def forward(self, x):
        return x.sqrt()


def test_numbers_become_a_picture_and_nan_is_an_error(bench):
    text = "input: {type: float, shape: [-1, -1]}\nreturn: [{form: image}]" + ORT
    bench.write("one.json", '{"data": [[0, 0.5], [1, 0.25]]}')
    checked = bench.checked(text + "\nexamples: one.json", Root())
    good, bad = checked.ask({"data": [[0, 0.25, 9]]}, {"data": [[-1, 0]]})
    assert np.array(opened(good["result"])).tolist() == [[0, 128, 255]]
    assert bad["errorType"] == "ModelError"
    assert "holds NaN" in bad["errorMessage"]


@pytest.mark.parametrize(
    ("model", "keys", "steps", "doubt"),
    [
        (Enlarger(255.0), "", "", "picture_range"),
        (Enlarger(), "range: [0, 255]", "", "picture_range"),
        (Enlarger(), "", "normalize: {means: 0.5, stddevs: 0.5}", "picture_range"),
        (Matter(), "", "resize: [64, 64]", "picture_range"),
        (Enlarger(), "size: photo", "resize: 32, crop: 32", "cropped_mask"),
    ],
)
def test_a_picture_that_would_be_wrong_is_doubted(bench, model, keys, steps, doubt):
    assert list(bench.build(settings(f"{{form: image, {keys}}}", steps), model).doubts) == [doubt]


def test_an_output_that_is_no_picture_stops_the_build(bench):
    with pytest.raises(BuildError, match=r"1, 3 or 4 channels, but it has float \[1, 2, "):
        bench.build(settings("{form: image}"), nn.Conv2d(3, 2, 1))
    with pytest.raises(BuildError, match="`cutout` needs one channel"):
        bench.build(settings("{form: image, cutout: true}"), Enlarger())


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("range: auto", "Add `form: image`"),
        ("form: image, range: [1, 1]", "two values"),
        ("form: image, size: photo", "needs a photo"),
    ],
)
def test_mistakes(bench, field, message):
    with pytest.raises(SettingsError, match=message):
        bench.spec(f"input: {{type: float, shape: [2, 2]}}\nreturn: [{{{field}}}]", Root())


def test_the_check_allows_for_a_tie_and_for_nothing_more(bench):
    def error(level, got):
        Image.new("L", (1, 1), got).save(file := io.BytesIO(), "PNG")
        expected = as_expected(np.full((1, 1, 1), level), 1)
        return PICTURE.compare(expected, base64.b64encode(file.getvalue()).decode(), ()).worst

    assert error(7.5, 7) == error(7.5, 8) == error(7.4, 7) == 0
    assert error(7.0, 8) > 0.001

    def in_another_order(main):
        wrong = "[](const ImageMakerOptions& given) { auto o = given; "
        wrong += 'o.pictures.at("result").bgr = true; return image_maker_task(o); }'
        return main.replace("image_maker_task}", f"+{wrong}}}")

    with pytest.raises(BuildError, match="does not answer as the original"):
        bench.checked(settings("{form: image}") + ORT, Enlarger(), edit_main=in_another_order)


HOOKS = """
def preprocess(request):
    return {"data": request.get("photo") or request["data"], "gain": 0.5}


def postprocess(reply, request):
    return {"id": request.get("id", "none"), "file": reply["dim"]}
"""


def test_hooks_may_set_an_argument_and_rename_the_picture(workshop):
    file = photo()
    ask = {"id": "a", "photo": request(file)["data"]}
    files = {"hooks.py": HOOKS, "one.json": json.dumps(ask)}
    package = workshop.build(f"{DIMMER}\nhooks: hooks.py\nexamples: one.json", Dimmer(), files)
    with workshop.start(package) as function:
        assert_saved_as(opened(function.invoke(ask).json()["file"]), pixels(file)[0] * 0.5)
        jpeg = Response.of_reply(function.invoke(post("/", file, "image/jpeg")).body)
    assert opened(jpeg.body).format == "JPEG"
