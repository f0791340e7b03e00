from typing import Any

import numpy as np

from .onnx_model import NAMES, forward
from .onnx_text import TOKENIZER


def handler(event: dict[str, Any], _context: object) -> dict[str, Any]:
    ids = np.array([TOKENIZER.encode(event["data"]).ids], np.int64)
    inputs = (ids, np.ones_like(ids), np.zeros_like(ids))
    mean = forward(*inputs[: len(NAMES)])[0].mean(0)
    return {"embedding": (mean / np.linalg.norm(mean)).tolist()}
