import io

import pytest
import torch
from torch import nn
from torch.nn import functional

from torchcdk.builder.study.runners.training_mode import training_doubts

pytestmark = pytest.mark.filterwarnings("ignore")
X = torch.randn(2, 4, 4)


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(4, 2, dropout=0.1)

    def forward(self, x):
        return self.attention(x, x, x, need_weights=False)[0]


class OnlyInTraining(nn.Module):
    def forward(self, x):
        if x.dim() > 1 and self.training:
            x = functional.dropout(x, 0.5, True)
        return x + 1


CHANGING = [
    ("dropout", nn.Dropout(0.1)),
    ("dropout", nn.Dropout1d(0.1)),
    ("dropout", nn.AlphaDropout(0.1)),
    ("dropout", nn.FeatureAlphaDropout(0.1)),
    ("dropout", OnlyInTraining()),
    ("batch norm", nn.BatchNorm1d(4)),
    ("instance norm", nn.InstanceNorm1d(4, track_running_stats=True)),
    ("recurrent dropout", nn.Sequential(nn.LSTM(4, 4, 2, dropout=0.1))),
    ("recurrent dropout", nn.Sequential(nn.GRU(4, 4, 2, dropout=0.1))),
    ("attention dropout", Attention()),
    ("RReLU", nn.RReLU()),
]
STEADY = nn.Sequential(
    nn.Dropout(0.0),
    nn.InstanceNorm1d(4, affine=True),
    nn.BatchNorm1d(4, track_running_stats=False),
    nn.LayerNorm(4),
)


def loaded(module):
    return torch.jit.load(io.BytesIO(module.save_to_buffer())).eval()


def traced(model):
    return loaded(torch.jit.trace(model, X, check_trace=False))


def exported(model):
    return torch.export.export(model, (X,))


@pytest.mark.parametrize("save", [traced, exported])
@pytest.mark.parametrize(("layer", "model"), CHANGING)
def test_only_training_mode_is_a_doubt(save, layer, model):
    [doubt] = training_doubts(save(model.train()))
    assert f"model's {layer} was saved in training mode" in doubt.message
    assert "model.eval()" in doubt.message
    assert training_doubts(save(model.eval())) == []


@pytest.mark.parametrize("model", [model for _, model in CHANGING])
def test_a_scripted_module_follows_eval(model):
    assert training_doubts(loaded(torch.jit.script(model.train()))) == []


def test_a_traced_part_of_a_scripted_module_does_not():
    model = nn.Sequential(torch.jit.trace(nn.BatchNorm1d(4), X), nn.Dropout())
    [doubt] = training_doubts(loaded(torch.jit.script(model)))
    assert "batch norm" in doubt.message


@pytest.mark.parametrize("save", [traced, exported])
def test_layers_that_are_the_same_in_both_modes(save):
    assert training_doubts(save(nn.Sequential(STEADY, nn.GRU(4, 4, dropout=0.5)).train())) == []


@pytest.mark.parametrize(
    ("layer", "model", "options"),
    [
        ("batch norm", nn.BatchNorm1d(4), {"opset_version": 13}),
        ("batch norm", nn.BatchNorm1d(4), {}),
        ("dropout", nn.Sequential(nn.Dropout(0.2), nn.Dropout(0.1)), {}),
        ("RReLU", nn.RReLU(), {}),
        pytest.param("dropout", nn.Dropout(0.1), {"dynamo": True}, marks=pytest.mark.slow),
        pytest.param("dropout", nn.AlphaDropout(0.1), {"dynamo": True}, marks=pytest.mark.slow),
    ],
)
def test_onnx(tmp_path, layer, model, options):
    def doubts(model):
        given = {"dynamo": False, "training": torch.onnx.TrainingMode.PRESERVE, **options}
        torch.onnx.export(model, (X,), tmp_path / "net.onnx", **given)
        return training_doubts(tmp_path / "net.onnx")

    [doubt] = doubts(model.train())
    assert f"model's {layer} was saved in training mode" in doubt.message
    assert doubts(model.eval()) == []
    assert doubts(STEADY.train()) == []
