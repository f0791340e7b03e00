"""Each way of resizing and placing a photo, against Pillow and the libraries' own arithmetic."""

import base64
import random

import numpy as np
import pytest
import torch
import yaml
from PIL import Image

from tests.lambda_src.inputs.image.files import exif, noise, save
from tests.support.builder_python import run_in_builder
from tests.support.mxnet_python import run_mxnet
from tests.tasks.photos import upright

OPTIONS = {
    "bicubic": {"resize": [23, 31], "interpolation": "bicubic"},
    "lanczos": {"resize": [23, 31], "interpolation": "lanczos"},
    "nearest": {"resize": [23, 30], "interpolation": "nearest"},
    "opencv": {"resize": [23, 31], "interpolation": "opencv"},
    "capped": {"resize": 20, "max_size": 33, "crop": [21, 24]},
    "theirs": {"resize": 20, "max_size": 33, "crop": [21, 24], "rounding": "transformers"},
    "boxed": {"letterbox": [24, 32], "order": "bgr"},
    "cubic": {"resize": [23, 31], "interpolation": "opencv_bicubic"},
    "padded": {"fit_inside": [24, 29], "pad": [25, 32]},
}
TORCHVISION = """
    import json, sys, numpy
    from PIL import Image, ImageOps
    from torchvision.transforms import CenterCrop, Resize

    photos = (ImageOps.exif_transpose(Image.open(file)) for file in sys.argv[1:])
    steps = Resize(20, max_size=33), CenterCrop((21, 24))
    print(json.dumps([numpy.array(steps[1](steps[0](one))).tolist() for one in photos]))
"""
MXNET = """
import sys, mxnet, numpy
photos = (mxnet.nd.array(one, dtype="uint8") for one in numpy.load(sys.argv[1]).values())
numpy.save(sys.argv[2], [mxnet.image.imresize(one, 31, 23, 2).asnumpy() for one in photos])
"""


class Identity(torch.nn.Module):
    def forward(self, bicubic, lanczos, nearest, opencv, capped, theirs, boxed, cubic, padded):
        return bicubic, lanczos, nearest, opencv, capped, theirs, boxed, cubic, padded


@pytest.fixture(scope="module")
def prepared(workshop):
    """Files of many sizes and orientations, each with its pixels under every option."""
    settings = {
        "input": [{"name": name, "type": "image", **keys} for name, keys in OPTIONS.items()],
        "return": [{"name": name, "from": n, "nested": True} for n, name in enumerate(OPTIONS)],
    }
    draw, pairs = random.Random(0), []
    with workshop.start(workshop.build(yaml.safe_dump(settings), Identity())) as function:
        for seed in range(120):
            width, height = (round(2 ** draw.uniform(3.5, 8)) for _ in range(2))
            file = save(noise(width, height, seed=seed), "PNG", exif=exif(seed % 8 + 1))
            reply = function.invoke(dict.fromkeys(OPTIONS, base64.b64encode(file).decode())).json()
            pairs.append((file, {k: np.array(v[0]).transpose(1, 2, 0) for k, v in reply.items()}))
    return pairs


@pytest.mark.parametrize("name", ["bicubic", "lanczos", "nearest"])
def test_pillows_filters(prepared, name):
    for file, found in prepared:
        expected = upright(file).resize(
            OPTIONS[name]["resize"][::-1], Image.Resampling[name.upper()]
        )
        np.testing.assert_array_equal(found[name], expected)


def test_opencvs_filter_has_no_antialiasing(prepared):
    for file, found in prepared:
        pixels = torch.tensor(np.array(upright(file))).permute(2, 0, 1)[None].float()
        expected = torch.nn.functional.interpolate(pixels, (23, 31), mode="bilinear")
        np.testing.assert_allclose(found["opencv"], expected[0].permute(1, 2, 0), atol=1.01)


def test_opencvs_bicubic_filter_is_what_mxnet_resizes_with(prepared, tmp_path):
    np.savez(tmp_path / "photos.npz", *(np.array(upright(file)) for file, _ in prepared))
    run_mxnet("-c", MXNET, tmp_path / "photos.npz", tmp_path / "resized.npy")
    errors = np.abs([found["cubic"] for _, found in prepared] - np.load(tmp_path / "resized.npy"))
    # OpenCV's vector code ends in floats, so a near tie may round the other way.
    assert errors.max() <= 1
    assert errors.mean() < 0.001


def test_transformers_fit_and_pad(prepared):
    from transformers import DetrImageProcessorPil

    processor = DetrImageProcessorPil(
        size={"max_height": 24, "max_width": 29},
        pad_size={"height": 25, "width": 32},
        do_rescale=False,
        do_normalize=False,
    )
    for file, found in prepared:
        [expected] = processor(upright(file))["pixel_values"]
        np.testing.assert_array_equal(found["padded"], expected.transpose(1, 2, 0))


def test_torchvisions_cap_and_crop(prepared, tmp_path):
    for number, (file, _) in enumerate(prepared):
        (tmp_path / f"{number:03}.png").write_bytes(file)
    expected = run_in_builder(TORCHVISION, *sorted(tmp_path.glob("*.png")))
    np.testing.assert_array_equal([found["capped"] for _, found in prepared], expected)


def test_transformers_cap_and_crop(prepared):
    from transformers import BitImageProcessorPil

    processor = BitImageProcessorPil(
        size={"shortest_edge": 20, "longest_edge": 33},
        crop_size={"height": 21, "width": 24},
        resample=Image.Resampling.BILINEAR,
        do_rescale=False,
        do_normalize=False,
    )
    for file, found in prepared:
        [expected] = processor(upright(file))["pixel_values"]
        np.testing.assert_array_equal(found["theirs"], expected.transpose(1, 2, 0))


def test_a_letterbox_in_bgr(prepared):
    for file, found in prepared:
        image = upright(file)
        ratio = min(32 / image.width, 24 / image.height)
        width, height = (round(side * ratio) for side in image.size)
        expected = Image.new("RGB", (32, 24), (114, 114, 114))
        corner = (32 - width) // 2, (24 - height) // 2
        expected.paste(image.resize((width, height), Image.Resampling.BILINEAR), corner)
        np.testing.assert_array_equal(found["boxed"], np.array(expected)[..., ::-1])
