"""How the smoke test compares replies."""

import base64
import io

import pytest
from PIL import Image

from torchcdk.cli import main
from torchcdk.testing.smoke import differences


def classes(*pairs):
    return {"classes": [{"index": i, "label": str(i), "probability": p} for i, p in pairs]}


def mask(pixels_of_class_1, size=(100, 100)):
    image = Image.new("L", size)
    image.putdata([1] * pixels_of_class_1)
    image.save(file := io.BytesIO(), "PNG")
    return {"mask": base64.b64encode(file.getvalue()).decode()}


@pytest.mark.parametrize(
    ("expected", "got"),
    [
        ({"y": [1, 2.0005, None, "a", True]}, {"y": [1.0002, 2, None, "a", True]}),
        ({"y": 5000.5}, {"y": 5004.5}),
        (classes((1, 0.4001), (2, 0.4)), classes((2, 0.4001), (1, 0.4))),
        (classes((1, 0.8), (2, 0.05)), classes((1, 0.8), (3, 0.0501))),
        (mask(500), mask(503)),
    ],
)
def test_rounding_is_no_difference(expected, got):
    assert list(differences(expected, got, 0.001)) == []


@pytest.mark.parametrize(
    ("expected", "got", "first"),
    [
        ({"y": [0.5]}, {"y": [0.502]}, "reply.y[0] is 0.502, not 0.5"),
        ({"y": 5000}, {"y": 5001}, "reply.y is 5001, not 5000"),
        ({"y": 1}, {"y": True}, "reply.y is true, not 1"),
        ({"y": 0.5}, {"y": None}, "reply.y is null, not 0.5"),
        ({"y": [1, 2]}, {"y": [1]}, "reply.y is a list of 1, not a list of 2"),
        ({"y": 1}, {"z": 1}, 'reply is {"z": 1}, not {"y": 1}'),
        (classes((1, 0.8), (2, 0.1)), classes((2, 0.8), (1, 0.1)), "reply.classes[0].probability"),
        (classes((1, 0.8), (2, 0.1)), classes((1, 0.8), (3, 0.2)), "reply.classes[1].probability"),
        (classes((1, 0.8)), classes((3, 0.8)), "reply.classes[0].index is 3, not 1"),
        (mask(500), mask(600), "reply.mask differs in 1.00% of its pixels"),
        (mask(0), mask(0, (50, 200)), "reply.mask differs in 100.00%"),
    ],
)
def test_differences_name_their_place(expected, got, first):
    assert next(differences(expected, got, 0.001)).startswith(first)


def test_a_record_with_no_cases_cannot_pass(tmp_path, capsys):
    (tmp_path / "record.json").write_text('{"tolerance": 0.1, "cases": []}')
    assert main(["smoke", "--expected", str(tmp_path / "record.json"), "--function", "f"]) == 1
    assert "is not a record" in capsys.readouterr().err
