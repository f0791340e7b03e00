"""Each limit is refused before its memory is taken, and the next request is answered."""

import json
import resource
import struct

import pytest

from tests.lambda_src.inputs.image import files
from tests.lambda_src.limits.service import GOOD, GREY, REPLY, encoded, http_event, memory_bytes

ROOM_BYTES = 256 << 20


def huge_jpeg(side, **options):
    file = bytearray(files.save(files.noise(16, 16), "JPEG", **options))
    frame = file.index(b"\xff\xc2" if options else b"\xff\xc0")
    struct.pack_into(">HH", file, frame + 5, side, side)
    return file


def huge_webp(side):
    file = bytearray(files.save(files.noise(16, 16), "WEBP"))
    struct.pack_into("<HH", file, 26, side, side)
    return file


def huge_gif(side):
    file = bytearray(files.save(files.noise(16, 16), "GIF"))
    struct.pack_into("<HH", file, 6, side, side)
    return file


def with_image(file):
    return GOOD | {"image": encoded(file)}


def nested(depth):
    """The request itself is one level."""
    inner = "[" * (depth - 1) + "0" + "]" * (depth - 1)
    return f'{json.dumps(GOOD)[:-1]}, "ignored": {inner}}}'.encode()


PAST_A_LIMIT = {
    "65 levels": (nested(65), "nested deeper"),
    "a million levels": (nested(1_000_000), "nested deeper"),
    "jpeg pixels": (with_image(huge_jpeg(8001)), "64 megapixels"),
    "png pixels": (with_image(files.png(2**31 - 1, 2**31 - 1, b"")), "64 megapixels"),
    "webp pixels": (with_image(huge_webp(16_000)), "64 megapixels"),
    "gif pixels": (with_image(huge_gif(65_535)), "64 megapixels"),
    "bmp pixels": (with_image(files.bmp(9000, 9000, 24, b"")), "64 megapixels"),
    "jpeg memory": (with_image(huge_jpeg(8000, progressive=True)), "more memory"),
    "png memory": (with_image(files.png(8000, 8000, b"", 16, 6, True)), "more memory"),
    "webp memory": (with_image(huge_webp(8000)), "more memory"),
    "resized tensor": (with_image(files.png(60_000_000, 1, b"")), "tensor"),
    "tensor once cast": (with_image(files.png(1, 1_000_000, bytes(2_000_000))), "tensor"),
    "reply": (GOOD | {"rows": [[0.123456, 0.654321]] * 40_000}, "reply"),
    "batch reply": ({"instances": [GOOD | {"rows": [[0.123456, 1]] * 100}] * 700}, "reply"),
}


@pytest.fixture(scope="module")
def capped(workshop, package):
    """A function of 512 MB, which the kernel lets allocate only ROOM_BYTES more."""
    with workshop.start(package, env={"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "512"}) as function:
        assert function.invoke(GOOD).json() == REPLY
        cap = memory_bytes(function, "VmData") + ROOM_BYTES
        resource.prlimit(function.pid, resource.RLIMIT_DATA, (cap, cap))
        yield function


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_a_request_past_a_limit(capped, case):
    request, cause = PAST_A_LIMIT[case]
    error = capped.invoke(request).json()
    assert error["errorType"] == "TooLarge"
    assert cause in error["errorMessage"]
    assert "ran out" not in error["errorMessage"]
    assert capped.invoke(GOOD).json() == REPLY


@pytest.mark.parametrize("case", ["65 levels", "jpeg pixels", "tensor once cast", "reply"])
def test_over_http_it_is_413(capped, case):
    response = capped.invoke(http_event(PAST_A_LIMIT[case][0])).json()
    assert response["statusCode"] == 413
    assert json.loads(response["body"])["error"]["type"] == "TooLarge"
    assert capped.invoke(GOOD).json() == REPLY


def test_in_a_batch_it_fails_alone(capped):
    batch = {"instances": [GOOD, PAST_A_LIMIT["gif pixels"][0], GOOD]}
    first, second, third = capped.invoke(batch).json()["predictions"]
    assert first == third == REPLY
    assert second["error"]["type"] == "TooLarge"


def test_64_levels_are_answered(capped):
    assert capped.invoke(nested(64)).json() == REPLY


def test_64_megapixels_are_answered_in_less_memory_than_they_fill(capped):
    file = files.png(8000, 8000, (b"\0" + bytes([GREY]) * 8000) * 8000)
    assert capped.invoke(with_image(file)).json() == REPLY


def test_the_longest_batch_that_fits_a_request(capped):
    """Three million bad items: their errors would make a reply of some 300 MB."""
    request = b'{"instances":[' + b"0," * 3_000_000 + b"0]}"
    error = capped.invoke(request).json()
    assert error["errorType"] == "TooLarge"
    assert "reply" in error["errorMessage"]
    assert capped.invoke(GOOD).json() == REPLY


def test_the_longest_list_that_fits_a_request(capped):
    request = json.dumps(GOOD | {"rows": [1] * 3_000_000}, separators=(",", ":")).encode()
    assert capped.invoke(request, timeout=120).json()["errorType"] == "TooLarge"
    assert capped.invoke(GOOD).json() == REPLY
