import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from torchcdk.reference.distances import UNLIKE, Distance, Measure, label_of


def _levels(png: str) -> np.ndarray:
    return np.array(Image.open(io.BytesIO(base64.b64decode(png))))


def _mask(expected: Any, got: Any, labels: Sequence[str]) -> Distance:
    """The share of pixels that differ. `expected` may mark those of near ties as `unsure`."""
    right, found = _levels(expected["mask"]), _levels(got["mask"])
    indexes, counts = np.unique(found, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    listed = [(one["index"], one["label"]) for one in got["classes"]]
    if right.shape != found.shape or listed != [(n, label_of(n, labels)) for n in indexes[order]]:
        return UNLIKE
    shares = np.array([one["share"] for one in got["classes"]])
    differ = right != found
    settled = differ & ~_levels(expected["unsure"]) if "unsure" in expected else differ
    worst = max(float(settled.mean()), float(np.abs(shares - counts[order] / found.size).max()))
    return Distance(
        worst=worst,
        typical=float(differ.mean()),
        count=differ.size,
        changed=int(differ.sum()),
    )


MASK = Measure(_mask, int16_limit=0.001, int8_limit=None, counts="mask pixels")
