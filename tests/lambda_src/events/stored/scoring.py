"""The model that these tests deploy, and what PyTorch makes of its inputs."""

import json
import random

import pytest
import torch

SETTINGS = """
engine: onnxruntime
input:
  type: float
  shape: [-1, 3]
  columns: [a, b, c]
return:
  output: {type: float}
"""

with torch.random.fork_rng():
    torch.manual_seed(0)
    MODEL = torch.nn.Linear(3, 2).eval()


def row(seed):
    numbers = random.Random(seed)
    return [round(numbers.uniform(-5, 5), 4) for _ in range(3)]


def request(seed):
    return json.dumps({"data": [row(seed)]})


def reply(seed):
    """Compares equal to the function's reply to `request(seed)`."""
    return {"output": pytest.approx(MODEL(torch.tensor(row(seed))).tolist(), abs=1e-5)}
