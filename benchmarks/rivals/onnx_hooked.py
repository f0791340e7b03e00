from typing import Any

from . import onnx_embedding
from .review_hooks import postprocess, preprocess


def handler(event: dict[str, Any], context: object) -> dict[str, Any]:
    return postprocess(onnx_embedding.handler(preprocess(event), context), event)
