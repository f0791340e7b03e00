"""Checkpoints as training code saves them, loaded into the class in a `model_file`."""

import argparse
import io
import sys
import textwrap

import pytest
import torch
from safetensors.torch import save
from torch import nn

from torchcdk.errors import BuildError
from torchcdk.sources.python_class.checkpoint import read_weights
from torchcdk.sources.python_class.model_class import instantiate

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
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "net.py").write_text(textwrap.dedent(MODEL_FILE))

    def load(content, chosen=None):
        (tmp_path / "weights").write_bytes(content)
        weights = read_weights(tmp_path / "weights", chosen)
        return instantiate(tmp_path / "net.py", weights, "weights", is_chosen=bool(chosen))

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
    "equal sets": saved({"model": STATE, "ema": {"n": torch.tensor(3)} | dict(STATE)}),
    "equal prefixes": saved(prefixed("teacher.") | prefixed("student.")),
    "other key": saved({"step": 9, "generator": STATE}),
}


@pytest.mark.parametrize("kind", CHECKPOINTS)
def test_weights_load_as_training_code_saves_them(load, kind):
    torch.testing.assert_close(dict(load(CHECKPOINTS[kind]).state_dict()), STATE)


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
    ("content", "first", "second"),
    [
        ({"ema": OTHER, "model": STATE}, "model", "ema"),
        ({"model": STATE, "ema": {"module": OTHER, "updates": 3}}, "model", "ema.module"),
        ({"teacher": STATE, "student": OTHER}, "teacher", "student"),
        (STATE | {"ema": OTHER}, ".", "ema"),
        (STATE | prefixed("module.", OTHER), ".", "module"),
        (prefixed("teacher.") | prefixed("student.", OTHER), "teacher", "student"),
        (
            {"state_dict": prefixed("model.") | prefixed("ema.module.", OTHER)},
            "model",
            "ema.module",
        ),
    ],
)
def test_of_sets_that_differ_the_settings_name_one(load, content, first, second):
    with pytest.raises(
        BuildError, match=f"several sets.*`weights: {first}` or `weights: {second}`"
    ):
        load(saved(content))
    for name, state in ((first, STATE), (second, OTHER)):
        torch.testing.assert_close(dict(load(saved(content), name).state_dict()), state)


def test_an_average_that_is_a_bare_list_is_a_set_that_cannot_be_loaded(load):
    content = saved({"state_dict": STATE, "shadow": list(OTHER.values())})
    with pytest.raises(BuildError, match="several sets"):
        load(content)
    with pytest.raises(BuildError, match="`weights: shadow` names no state_dict"):
        load(content, "shadow")
