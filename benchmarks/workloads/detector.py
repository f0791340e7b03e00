"""DETR by its name, photo in and boxes out."""

import json
import subprocess
from pathlib import Path

from benchmarks import payloads
from benchmarks.bench import ROOT, Bench, rival
from benchmarks.race import race_cold, race_warm
from benchmarks.report import Goal, Scorecard, race_table
from torchcdk.bundling import BuilderOptions
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.sources.hub import repository_folder
from torchcdk.sources.opening import load_spec

SETTINGS = ROOT / "model_build" / "detector" / "torchlambda.yaml"
BOX_TOLERANCE = 1.0

_EXPORT = """
import sys, torch, transformers
model = transformers.AutoModelForObjectDetection.from_pretrained(sys.argv[1], use_kernels=False)
class Detector(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.model = model
    def forward(self, pixels):
        found = self.model(pixels)
        return found.logits, found.pred_boxes
torch.onnx.export(Detector().eval(), (torch.rand(1, 3, 800, 800),), sys.argv[2], dynamo=False)
"""


def _stock_export(bench: Bench) -> Path:
    """DETR's backbone needs timm, which only the builder's Python has."""
    file = bench.models / "detr.onnx"
    if not file.exists():
        (python, *_), env = Builder(BuilderOptions(bundling="local")).python()
        with repository_folder(load_spec(SETTINGS)) as folder:
            command = [python, "-P", "-W", "ignore", "-c", _EXPORT, str(folder), str(file)]
            subprocess.run(command, env=env, check=True)
    return file


def detector(bench: Bench) -> Scorecard:
    labels = json.dumps(load_spec(SETTINGS).labels)
    python = rival("onnxruntime", "onnx_detector", _stock_export(bench), CLASSES=labels)
    ours = bench.native("onnxruntime float", SETTINGS, tolerance=BOX_TOLERANCE)
    asked = bench.repository(SETTINGS, "int16", BOX_TOLERANCE)
    payload = json.dumps(json.loads(payloads.photo(720, 720)) | {"threshold": 0.9}).encode()
    warm = race_warm([python, ours, asked], payload, bench.rounds(7))
    cold = race_cold([python, ours, asked], payload, bench.rounds(3))
    targets = [
        Goal("cold, over Python + onnxruntime", cold[ours] / cold[python], 0.8),
        Goal("warm, over the same", warm[ours].ms / warm[python].ms, 0.75),
        Goal("warm, with `quantize: int16` written", warm[asked].ms / warm[python].ms, 0.75),
    ]
    return Scorecard([race_table(cold, warm)], targets)
