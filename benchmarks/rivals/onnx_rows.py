"""A CSV file of customers behind a function URL, with pandas and scikit-learn's preprocessing."""

import io
import json
import os
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .onnx_model import forward

STEPS = pickle.loads(Path(os.environ["STEPS"]).read_bytes())


def handler(event: dict[str, Any], _context: object) -> dict[str, Any]:
    table = pd.read_csv(io.StringIO(event["body"]), dtype={"id": str})
    logits = forward(STEPS.transform(table).astype(np.float32))
    shares = np.exp(logits - logits.max(1, keepdims=True))
    shares /= shares.sum(1, keepdims=True)
    if event["headers"]["accept"] == "text/csv":
        best = {"label": shares.argmax(1), "probability": shares.max(1), "error": ""}
        return {"body": table[["id"]].assign(**best).to_csv(index=False)}
    ranked = zip(table["id"].tolist(), np.argsort(-shares).tolist(), shares.tolist(), strict=True)
    predictions = [
        {
            "row": row,
            "id": key,
            "classes": [{"index": n, "label": str(n), "probability": own[n]} for n in order],
        }
        for row, (key, order, own) in enumerate(ranked, start=2)
    ]
    return {"body": json.dumps({"predictions": predictions}, separators=(",", ":"))}
