"""Checkpoints as training code saves them, loaded into the class in a `model_file`."""

import argparse
import io
import sys
import textwrap

import pytest
import torch
from safetensors.torch import save
from torch import nn

from torchcdk.build.eager.checkpoint import read_weights
from torchcdk.build.eager.model_class import instantiate
from torchcdk.errors import BuildError

MODEL_FILE = """
    from torch import nn

    class Part(nn.Linear):
        pass

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = Part(4, 3)

        def forward(self, x):
            return self.layer(x)
"""
STATE = {"layer.weight": torch.arange(12.0).view(3, 4), "layer.bias": torch.ones(3)}
OTHER = {key: -value for key, value in STATE.items()}
ADAM = {"state": {0: {"exp_avg": STATE["layer.weight"]}}, "param_groups": []}


def saved(value, **options):
    file = io.BytesIO()
    torch.save(value, file, **options)
    return file.getvalue()


def prefixed(prefix, state=STATE):
    return {prefix + key: value for key, value in state.items()}


def as_if_on_a_gpu(value):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda _: "cuda:0")
        return saved(value)


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def load(tmp_path, monkeypatch, warnings):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "net.py").write_text(textwrap.dedent(MODEL_FILE))

    def load(content):
        (tmp_path / "weights").write_bytes(content)
        weights = read_weights(tmp_path / "weights", warnings.append)
        return instantiate(tmp_path / "net.py", weights, "weights", warnings.append)

    return load


CHECKPOINTS = {
    "state_dict": saved(STATE),
    "before zips": saved(STATE, _use_new_zipfile_serialization=False),
    "safetensors": save(STATE),
    "gpu": as_if_on_a_gpu(STATE),
    "DataParallel": saved(prefixed("module.")),
    "torch.compile": saved(prefixed("module._orig_mod.")),
    "Lightning": saved({"epoch": 3, "state_dict": prefixed("model.")}),
    "training": saved({"model": STATE, "loss": torch.ones(1), "args": argparse.Namespace(lr=1)}),
    "optimizer": saved({"model": STATE, "optimizer": ADAM, "critic": {"w": torch.ones(9, 9)}}),
    "other key": saved({"step": 9, "generator": STATE}),
}


@pytest.mark.parametrize("kind", CHECKPOINTS)
def test_weights_load_as_training_code_saves_them(load, warnings, kind):
    torch.testing.assert_close(dict(load(CHECKPOINTS[kind]).state_dict()), STATE)
    assert not warnings


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(nn.Linear(4, 3)), r"pickled Python objects \(torch.nn.modules.linear.Linear\)"),
        (saved({"epoch": 3}), "holds no state_dict"),
        (saved({"layer.weight": STATE["layer.weight"]}), "Net: the file lacks layer.bias"),
        (saved(STATE | {"extra": torch.ones(1)}), "no place for extra.*Part needs arguments"),
        (saved(STATE | {"layer.bias": torch.ones(9)}), "size mismatch for layer.bias"),
        (save(STATE)[:-8], "is damaged"),
    ],
    ids=["pickled", "no weights", "missing", "unexpected", "misshapen", "cut short"],
)
def test_weights_that_do_not_fit_are_refused(load, content, message):
    with pytest.raises(BuildError, match=message):
        load(content)


@pytest.mark.parametrize(
    ("content", "taken", "left"),
    [
        ({"ema": OTHER, "model": STATE}, '"model"', '"ema"'),
        ({"model": STATE, "ema": {"module": OTHER, "updates": 3}}, '"model"', '"ema.module"'),
        ({"state_dict": STATE, "shadow": list(OTHER.values())}, '"state_dict"', '"shadow"'),
        ({"teacher": OTHER, "student": OTHER, "net": STATE}, '"net"', '"teacher" and "student"'),
        (prefixed("module.", OTHER) | STATE, "the names with no prefix", '"module.*"'),
        (
            prefixed("model.") | prefixed("ema.module.", OTHER) | {"ema.count": torch.ones(1)},
            '"model.*"',
            '"ema.module.*"',
        ),
    ],
)
def test_a_choice_between_sets_of_weights_is_told(load, warnings, content, taken, left):
    torch.testing.assert_close(dict(load(saved(content)).state_dict()), STATE)
    [warning] = warnings
    assert f"took {taken}, and left {left}." in warning


@pytest.mark.parametrize(
    "content",
    [{"teacher": STATE, "student": OTHER}, prefixed("teacher.") | prefixed("student.", OTHER)],
)
def test_sets_of_equal_standing_are_refused_by_name(load, content):
    with pytest.raises(BuildError, match=r"several sets.*teacher.*student"):
        load(saved(content))
