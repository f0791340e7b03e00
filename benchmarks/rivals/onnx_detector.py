"""DETR, as its processor prepares a photo and reads its boxes."""

from typing import Any

import numpy as np
from PIL import Image
from rivals.onnx_model import run
from rivals.photo import normalized, opened

THRESHOLD = 0.9


def handler(event: dict[str, Any], context: object) -> dict[str, Any]:
    image = opened(event["data"])
    scale = min(800 / min(image.size), 1333 / max(image.size))
    size = int(image.width * scale), int(image.height * scale)
    [logits], [centred] = run(normalized(image.resize(size, Image.Resampling.BILINEAR)))
    shares = np.exp(logits - logits.max(1, keepdims=True))
    shares = (shares / shares.sum(1, keepdims=True))[:, :-1]
    scores, half = shares.max(1), centred[:, 2:] / 2
    boxes = np.hstack([centred[:, :2] - half, centred[:, :2] + half]) * (image.size * 2)
    best = [n for n in np.argsort(-scores) if scores[n] >= THRESHOLD]
    return {
        "detections": [
            {"index": int(shares[n].argmax()), "score": float(scores[n]), "box": boxes[n].tolist()}
            for n in best
        ]
    }
