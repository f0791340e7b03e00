"""The requests that the benchmarks send. All are the same on every run."""

import base64
import io
import json
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image

TABLE_COLUMNS = 32
REVIEW = (
    "The first half drags and the jokes are thin, but the last hour is so warm, so well acted and "
    "so unexpectedly moving that I left the cinema wanting to see it again."
)


def request(**fields: object) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode()


def portrait() -> Image.Image:
    """The U.S. Navy's public-domain photo of Grace Hopper, which matplotlib ships."""
    return Image.open(Path(matplotlib.get_data_path()) / "sample_data" / "grace_hopper.jpg")


def photo(width: int, height: int) -> bytes:
    """A JPEG request. Grain makes an enlarged photo as costly to decode as a camera's."""
    pixels = np.asarray(portrait().resize((width, height)), np.int16)
    grain = np.random.default_rng(0).integers(-6, 7, (height, width, 1), np.int16)
    file = io.BytesIO()
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=90)
    return request(data=base64.b64encode(file.getvalue()).decode())


def pixels(side: int, *, as_list: bool) -> bytes:
    raw = np.asarray(portrait().resize((side, side))).transpose(2, 0, 1).tobytes()
    data = list(raw) if as_list else base64.b64encode(raw).decode()
    return request(data=data, width=side, height=side)


def numbers(count: int, *, whole: bool) -> bytes:
    values = np.random.default_rng(0).random(count)
    return request(data=((values * 256).astype(int) if whole else values.round(6)).tolist())


def rows(count: int) -> list[list[float]]:
    values = np.random.default_rng(0).normal(size=(count, TABLE_COLUMNS)).round(4)
    return [row.tolist() for row in values]


def batch(count: int) -> bytes:
    return request(instances=rows(count))


def mixed_texts() -> list[str]:
    """64 texts of about 30 tokens on average. Most are short, and the longest has 140."""
    words = REVIEW.replace(",", "").rstrip(".").split() * 8
    chance = np.random.default_rng(0)
    lengths = [138, *chance.lognormal(3.1, 0.6, 63).clip(3, 130).astype(int)]
    return [" ".join(words[start : start + length]) for start, length in enumerate(lengths)]


def neutral_texts() -> list[str]:
    """A hundred model-written sentences that neither praise nor blame."""
    subjects = (
        "The film|This album|The second season|Her new novel|The hotel|Their first play|"
        "The exhibition|That restaurant|The documentary|His latest game"
    )
    remarks = (
        "opened in March|is about what I expected|has its good and bad parts|is set in a port town|"
        "was fine, I suppose|is much like the last one|takes about two hours|is hard to describe|"
        "will suit some people|was reviewed in the paper"
    )
    return [f"{one} {remark}." for one in subjects.split("|") for remark in remarks.split("|")]
