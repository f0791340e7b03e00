"""DETR, as its processor prepares a photo and reads its boxes."""

import base64
import io
import json
import os
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from .imagenet import normalized
from .onnx_model import NAMES, SESSION

THRESHOLD = 0.9
CLASSES = json.loads(os.environ["CLASSES"])


def handler(event: dict[str, Any], _context: object) -> dict[str, Any]:
    image = Image.open(io.BytesIO(base64.b64decode(event["data"])))
    ImageOps.exif_transpose(image, in_place=True)
    scale = min(800 / min(image.size), 1333 / max(image.size))
    size = int(image.width * scale), int(image.height * scale)
    pixels = np.asarray(image.convert("RGB").resize(size, Image.Resampling.BILINEAR))
    [logits], [centred] = SESSION.run(None, {NAMES[0]: normalized(pixels.transpose(2, 0, 1))})
    shares = np.exp(logits - logits.max(1, keepdims=True))
    shares = (shares / shares.sum(1, keepdims=True))[:, :-1]
    scores, half = shares.max(1), centred[:, 2:] / 2
    boxes = np.hstack([centred[:, :2] - half, centred[:, :2] + half]) * (image.size * 2)
    found = [(n, int(shares[n].argmax())) for n in np.argsort(-scores) if scores[n] >= THRESHOLD]
    return {
        "detections": [
            {"index": k, "label": CLASSES[k], "score": float(scores[n]), "box": boxes[n].tolist()}
            for n, k in found
        ]
    }
