"""Writes the models that the benchmarks share to the folder given as the argument.

It runs in a process of its own: a harness that had loaded torch would keep the rivals' libraries
in the page cache.
"""

import sys
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from torch import nn

from benchmarks.payloads import TABLE_COLUMNS
from model_build.resnet18.export import pretrained


class Mean(nn.Module):
    """As good as no model, for timing what comes before one."""

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return values.float().mean()


def save(model: nn.Module, example: torch.Tensor, stem: Path, *, rows: bool = False) -> None:
    scripted: Any = torch.jit.script(model.eval())
    scripted.save(stem.with_suffix(".pt"))
    names: Any = {
        "input_names": ["input"],
        "dynamic_axes": {"input": {0: "rows"}} if rows else None,
    }
    torch.onnx.export(model, (example,), stem.with_suffix(".onnx"), dynamo=False, **names)


def write_all(folder: Path) -> None:
    torch.manual_seed(0)
    layers = [nn.Linear(TABLE_COLUMNS, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU()]
    scorer, row = nn.Sequential(*layers, nn.Linear(64, 3)), torch.zeros(1, TABLE_COLUMNS)
    save(scorer, row, folder / "table")
    save(scorer, row, folder / "table-rows", rows=True)
    save(Mean(), torch.zeros(8), folder / "mean")
    save(pretrained(), torch.zeros(1, 3, 224, 224), folder / "resnet18")

    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(folder / "resnet18-optimised.onnx")
    options.log_severity_level = 3
    onnxruntime.InferenceSession(folder / "resnet18.onnx", options)


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
