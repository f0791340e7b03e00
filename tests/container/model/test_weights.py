"""Weights with a `model_file`, and `export` scripts: the user's Python, run on the host."""

import argparse
import hashlib
import sys

import pytest
import torch
from safetensors.torch import save
from torch import nn

from tests.container.model.layers import saved, settings
from torchcdk.build.eager.checkpoint import read_weights
from torchcdk.build.eager.conversion import save_without_python
from torchcdk.build.eager.model_class import instantiate
from torchcdk.build.model_scripts import EagerJob
from torchcdk.errors import BuildError
from torchcdk.model_files.formats import ModelFormat, detect_format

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


def prefixed(prefix):
    return {prefix + key: value for key, value in STATE.items()}


def as_if_on_a_gpu(value):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda _: "cuda:0")
        return saved(value)


@pytest.fixture
def load(bench, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def load(content, code=MODEL_FILE):
        weights = read_weights(bench.write("weights", content))
        return instantiate(bench.write("net.py", code), weights, "weights")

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


def test_a_state_dict_becomes_a_layer_known_by_the_weights_hash(bench):
    bench.write("net.py", MODEL_FILE)
    source = bench.write("best.pth", CHECKPOINTS["DataParallel"])
    layer = bench.build(settings("[batch, 4]", model_file="net.py"), source)
    assert layer.script()(torch.ones(1, 4)).tolist() == [[7, 23, 39]]
    assert layer.manifest["sha256"] == hashlib.sha256(source.read_bytes()).hexdigest()
    assert layer.manifest["name"] == "best"
    assert "Net was scripted" in layer.text


class Unscriptable(nn.Module):
    def forward(self, x, **options):
        return x * 2


class SizeBound(nn.Module):
    def forward(self, x, **options):
        return x * torch.sym_float(x.shape[0])


class ValueBound(nn.Module):
    def forward(self, x, **options):
        return x + 1 if x.sum() > 0 else x - 1


def convert(bench, model, compiled=False):
    job = EagerJob(
        spec=bench.spec(settings("[batch, 4]")),
        **{key: bench.folder / key for key in ("model_file", "weights", "model", "message")},
        compiled=compiled,
    )
    return save_without_python(job, model), job.model


def test_a_class_that_cannot_be_scripted_is_traced(bench):
    line, path = convert(bench, Unscriptable())
    assert "was traced" in line
    assert torch.jit.load(path)(torch.ones(5, 4)).sum() == 40


def test_a_trace_that_fixes_a_size_gives_way_to_an_export(bench):
    line, path = convert(bench, SizeBound())
    assert "was exported" in line
    with path.open("rb") as file:
        assert torch.export.load(file).module()(torch.ones(5, 4)).sum() == 100


def test_a_trace_that_loses_a_branch_is_refused(bench):
    with pytest.raises(BuildError, match="traced: its answer differs from the Python model's"):
        convert(bench, ValueBound())


def test_an_archives_pt2_options_ask_for_an_exported_program(bench):
    _, path = convert(bench, nn.Linear(4, 2), compiled=True)
    assert detect_format(path) is ModelFormat.EXPORTED


def test_an_export_script_runs_in_its_own_folder(bench):
    bench.write("ready.pt", saved(torch.jit.script(nn.ReLU()), torch.jit.save))
    bench.write("make.py", "import shutil, sys; shutil.copy('ready.pt', sys.argv[1])")
    layer = bench.build(settings("[2]", export="make.py"))
    assert layer.script()(torch.tensor([-1.0, 1])).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import absent_library", "(?s)status 1.*No module named 'absent_library'.*Install"),
        ("print('all done')", r"wrote no model.*sys\.argv\[1\]"),
        ("import sys; open(sys.argv[1], 'w').write('text')", "make.py wrote is not a model"),
    ],
)
def test_an_export_scripts_failure_is_shown(bench, code, message):
    bench.write("make.py", code)
    with pytest.raises(BuildError, match=message):
        bench.build(settings("[2]", export="make.py"))
