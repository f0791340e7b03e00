"""Shipping a model to ONNX Runtime. Imported only when that is the engine."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
