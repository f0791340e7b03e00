from typing import Any

import numpy as np

from .onnx_model import NAMES, forward
from .onnx_text import TOKENIZER

ROWS = 8


def handler(event: dict[str, Any], _context: object) -> dict[str, Any]:
    tokens = [encoding.ids for encoding in TOKENIZER.encode_batch(event["instances"])]
    order = sorted(range(len(tokens)), key=lambda index: len(tokens[index]))
    replies = {}
    for start in range(0, len(order), ROWS):
        chosen = order[start : start + ROWS]
        ids, mask = np.zeros((2, len(chosen), len(tokens[chosen[-1]])), np.int64)
        for row, index in enumerate(chosen):
            ids[row, : len(tokens[index])], mask[row, : len(tokens[index])] = tokens[index], 1
        states = forward(*(ids, mask, np.zeros_like(ids))[: len(NAMES)])
        sums = (states * mask[..., None].astype(np.float32)).sum(1)
        for index, vector in zip(chosen, sums, strict=True):
            replies[index] = {"embedding": (vector / np.linalg.norm(vector)).tolist()}
    return {"predictions": [replies[index] for index in range(len(tokens))]}
