import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from torchcdk.reference.distances import UNLIKE, Distance, Measure

_STEPS = 256  # to a level
_MOST_PIXELS = 1 << 18


def as_expected(levels: np.ndarray, weight: float) -> dict[str, Any]:
    """From `[height, width, channels]` levels of 0 to 255 that are not yet rounded."""
    kept = np.rint(_spread_pixels(levels) * _STEPS).astype(np.uint16)
    return {
        "shape": levels.shape,
        "levels": base64.b64encode(kept.tobytes()).decode(),
        "weight": weight,
    }


def _spread_pixels(levels: np.ndarray) -> np.ndarray:
    """All of a small picture's, and of a large one some from all over it."""
    pixels = levels.reshape(-1, levels.shape[-1])
    if len(pixels) <= _MOST_PIXELS:
        return pixels
    return pixels[np.random.default_rng(0).integers(len(pixels), size=_MOST_PIXELS)]


def _decoded(png: str) -> np.ndarray:
    try:
        return np.atleast_3d(
            np.array(Image.open(io.BytesIO(base64.b64decode(png)), formats=["PNG"]))
        )
    except OSError as error:
        raise ValueError from error


def _picture(expected: Any, got: Any, _labels: Sequence[str]) -> Distance:
    """As a share of the range, and beyond what rounding explains. `expected` may be a reply."""
    whole = _decoded(got)
    if isinstance(expected, str):
        other = _decoded(expected)
        shape, right, rounding, weight = other.shape, _spread_pixels(other).astype(float), 1.0, 1.0
    else:
        shape, rounding, weight = tuple(expected["shape"]), 0.5, expected["weight"]
        right = np.frombuffer(base64.b64decode(expected["levels"]), np.uint16) / _STEPS
    if shape != whole.shape:
        return UNLIKE
    found = _spread_pixels(whole)
    right = right.reshape(found.shape)
    errors = (np.abs(right - found) - rounding).clip(0) / 255 * weight
    if shape[-1] == 4:  # A pixel that cannot be seen has no colour.
        errors[(found[:, 3] == 0) | (right[:, 3] == 0), :3] = 0
    return Distance(worst=float(errors.max()), typical=float(errors.mean()))


PICTURE = Measure(_picture)
