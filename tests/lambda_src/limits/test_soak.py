"""A long mix of good and bad requests: each is answered rightly, and memory stays level."""

import json
import random

import pytest

from tests.lambda_src.inputs.image.files import save
from tests.lambda_src.limits.service import GOOD, PICTURE, REPLY, encoded, http_event, memory_bytes

MOST_GROWTH_BYTES = 5_000_000
WARM_UP_REQUESTS = 500

FILES = [save(PICTURE, kind, lossless=True) for kind in ("JPEG", "PNG", "WEBP", "GIF", "BMP")]
ITEMS = [
    *((GOOD | {"image": encoded(file)}, REPLY) for file in FILES),
    *((GOOD | {"image": encoded(file[:-8])}, "InvalidInput") for file in FILES),
    (GOOD | {"image": "not base64!"}, "InvalidInput"),
    (GOOD | {"rows": [1, 2, 3]}, "InvalidInput"),
    (GOOD | {"rows": [[101, 0]]}, "ModelError"),
    ({"image": GOOD["image"]}, "InvalidJSON"),
]


def draw_request(draw):
    """A request, and its reply or the type of its error."""
    kind = draw.random()
    if kind < 0.05:
        return b'{"rows": [1,', "InvalidJSON"
    if kind < 0.1:
        return b"[" * 100 + b"]" * 100, "TooLarge"
    if kind < 0.3:
        items, outcomes = zip(*draw.choices(ITEMS, k=draw.randint(1, 6)), strict=True)
        return {"instances": items}, list(outcomes)
    if kind < 0.5:
        count = draw.randint(1, 20)
        reply = REPLY | {"repeated": REPLY["repeated"] * count}
        return GOOD | {"rows": GOOD["rows"] * count}, reply
    return draw.choice(ITEMS)


def outcome_of(reply):
    if "statusCode" in reply:
        return outcome_of(json.loads(reply["body"]))
    if "predictions" in reply:
        return [outcome_of(item) for item in reply["predictions"]]
    return reply["error"]["type"] if "error" in reply else reply.get("errorType", reply)


def send(function, draw, count):
    for _ in range(count):
        request, expected = draw_request(draw)
        door = draw.random()
        if door < 0.02:
            request, expected = http_event(request, content_type="a/b"), "UnsupportedMediaType"
        elif door < 0.4:
            request = http_event(request)
        assert outcome_of(function.invoke(request).json()) == expected


@pytest.mark.parametrize("count", [2000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_mixed_requests_leak_nothing(workshop, package, count):
    draw = random.Random(count)
    with workshop.start(package, env={"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "1769"}) as function:
        send(function, draw, WARM_UP_REQUESTS)
        before = memory_bytes(function, "VmRSS")
        send(function, draw, count)
        assert memory_bytes(function, "VmRSS") - before < MOST_GROWTH_BYTES
