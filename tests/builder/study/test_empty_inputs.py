"""An input of variable length may be empty, exactly where the model has an answer for that."""

import json

import pytest
import torch
from torch import nn

from tests.support.layers import settings
from torchcdk.local.url_event import url_event

pytestmark = pytest.mark.filterwarnings("ignore")
HISTORY = settings("[1, -1, 2]", engine="onnxruntime")


class Pooled(nn.Module):
    def __init__(self, how):
        super().__init__()
        torch.manual_seed(0)
        self.how, self.head = how, nn.Linear(2, 3).requires_grad_(False)

    def forward(self, visits):
        if self.how == "sum":
            return self.head(visits.sum(1))
        return self.head(visits.mean(1) if self.how == "mean" else visits.max(1)[0])


def test_no_history_gets_the_models_own_answer(bench):
    model = Pooled("sum")
    empties = [{"data": []}, {"data": [[]]}]
    tensor = {"name": "data", "shape": [1, 0, 2], "datatype": "FP32", "data": []}
    kserve = url_event("POST", "/v2/models/m/infer", [], json.dumps({"inputs": [tensor]}).encode())
    *alone, batch, ragged, served = bench.checked(HISTORY, model).ask(
        *empties, {"instances": [*empties, {"data": [1, 2]}]}, {"data": [[], [1, 2]]}, kserve
    )
    alone.append({"output": json.loads(served["body"])["outputs"][0]["data"]})
    *batched, filled = batch["predictions"]
    for reply in (*alone, *batched):
        assert reply["output"] == pytest.approx(model(torch.zeros(1, 0, 2))[0].tolist())
    assert filled["output"] == pytest.approx(model(torch.tensor([[[1.0, 2]]]))[0].tolist())
    assert "ragged" in ragged["errorMessage"]


@pytest.mark.parametrize("how", ["mean", "max"])
def test_a_model_with_no_answer_for_nothing_refuses_it(bench, how):
    """PyTorch gives NaN for the one and raises for the other. ONNX Runtime would give numbers."""
    reply = bench.checked(HISTORY, Pooled(how)).ask({"data": []})
    assert reply["errorType"] == "InvalidInput"
    assert "[1, 0, 2], but the model takes at least 1 on axis 1" in reply["errorMessage"]


class Weighted(nn.Module):
    def forward(self, items, weights):
        return torch.dot(items, weights)[None]


def test_sizes_that_must_be_equal_are_emptied_together(bench):
    inputs = ", ".join(f"{{name: {name}, type: float, shape: [-1]}}" for name in ("a", "b"))
    layer = bench.build(f"input: [{inputs}]\nreturn: {{output: {{}}}}", Weighted())
    assert not layer.manifest["fit"]["feeds"]
