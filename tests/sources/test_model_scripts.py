"""`model_file` and `export` with the real torch, in processes of their own."""

import shutil
import subprocess
import sys

import pytest
import torch

from torchcdk.cache.files import sha256_of, write_tree
from torchcdk.errors import BuildError
from torchcdk.model_files.origin import Origin
from torchcdk.sources import remote
from torchcdk.sources.fingerprint import fingerprint
from torchcdk.sources.model_cache import cached_model
from torchcdk.sources.opening import load_spec

pytestmark = pytest.mark.usefixtures("empty_cache")

NET = b"""
import torch
class Net(torch.nn.Linear):
    def __init__(self):
        super().__init__(2, 1, bias=False)
    def forward(self, x, **options):
        return super().forward(x / 255 if x.max() > 100 else x)
"""


def model_in(folder, keys, reply="{output: {type: double}}", rebuild=False):
    text = f"input: {{type: float, shape: [1, 2]}}\nreturn: {reply}\n{keys}"
    (folder / "s.yaml").write_text(text)
    return cached_model(load_spec(folder / "s.yaml"), rebuild=rebuild)


def write_class(folder):
    write_tree({"net.py": NET}, folder)
    sets = {"model": {"weight": torch.ones(1, 2)}, "ema": {"weight": torch.zeros(1, 2)}}
    torch.save(sets, folder / "best.pth")
    return "source: best.pth\nmodel_file: net.py\nweights: model\n"


def test_a_class_is_converted_once_and_can_still_be_run(tmp_path, capsys):
    keys, large = write_class(tmp_path), torch.full((1, 2), 255.0)
    model = model_in(tmp_path, keys)
    with model.file() as path:
        origin = Origin.of(path)
        assert torch.jit.load(path)(large).item() == 510
    assert (model.name, origin.python_class) == ("best", "Net")
    assert origin.sha256 == sha256_of(tmp_path / "best.pth")
    assert "Net was traced" in origin.lines[0]

    capsys.readouterr()
    again = model_in(tmp_path, keys + "tolerance: 0.5", reply="{result: {type: float}}")
    assert (again.key, capsys.readouterr().err) == (model.key, "")

    with model_in(tmp_path, keys.replace("weights: model", "weights: ema")).file() as path:
        assert torch.jit.load(path)(large).item() == 0

    torch.save([{"x": large}], tmp_path / "inputs")
    again.run_class(tmp_path / "inputs", tmp_path / "outputs")
    assert torch.load(tmp_path / "outputs")[0][0].item() == 2


@pytest.mark.slow
def test_a_conversions_key_follows_the_class_and_not_its_folder(tmp_path, empty_cache):
    key = model_in(tmp_path / "a", write_class(tmp_path / "a")).key
    shutil.rmtree(empty_cache)
    keys = write_class(other := tmp_path / "b")
    write_tree({"net.py": NET.replace(b"\n", b"\r\n")}, other)
    assert model_in(other, keys).key == key
    assert model_in(other, keys, rebuild=True).key == key
    write_tree({"net.py": NET.replace(b"255", b"256")}, other)  # The trace stays the same.
    assert model_in(other, keys).key != key


@pytest.mark.slow
def test_remote_weights_are_fetched_once(tmp_path, monkeypatch):
    write_class(tmp_path)
    keys = "source: s3://models/best.pth?versionId=7\nmodel_file: net.py\nweights: model"
    monkeypatch.setattr(remote, "_from_s3", lambda _, to: shutil.copy(tmp_path / "best.pth", to))
    model_in(tmp_path, keys)
    monkeypatch.setattr(remote, "_from_s3", None)
    torch.save([{"x": torch.ones(1, 2)}], tmp_path / "inputs")
    model_in(tmp_path, keys).run_class(tmp_path / "inputs", tmp_path / "outputs")
    assert torch.load(tmp_path / "outputs")[0][0].item() == 2


SAVERS = b"""
import sys, torch
class Net(torch.nn.Linear):
    def forward(self, x):
        return torch.relu(x @ self.weight.T)
model, example = Net(2, 1, bias=False).eval(), (torch.rand(3, 2),)
model.weight.data.fill_(float(sys.argv[1]))
torch.jit.script(model).save("scripted")
torch.jit.trace(model, example).save("traced")
torch.export.save(torch.export.export(model, example), "exported.pt2")
torch.onnx.export(model, example, "graph.onnx")
torch.save(model.state_dict(), "checkpoint")
"""


@pytest.mark.slow
def test_a_fingerprint_follows_the_weights_and_not_the_folder(tmp_path, monkeypatch):
    def fingerprints(folder, weight):
        write_tree({"save.py": SAVERS}, folder)
        subprocess.run([sys.executable, folder / "save.py", weight], cwd=folder, check=True)
        names = ["scripted", "traced", "exported.pt2", "graph.onnx", "checkpoint"]
        return {name: fingerprint(folder / name) for name in names}

    monkeypatch.setenv("PYTHONHASHSEED", "0")
    first = fingerprints(tmp_path / "a", "1")
    assert fingerprints(tmp_path / "else where", "1") == first
    assert not fingerprints(tmp_path / "a", "2").items() & first.items()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("save", "load"),
    [
        (torch.jit.save, "torch.jit.load(path)"),
        (
            lambda model, path: torch.export.save(
                torch.export.export(model, (torch.ones(2),)), path
            ),
            "torch.jit.trace(torch.export.load(path).module(), torch.ones(2))",
        ),
    ],
    ids=["TorchScript", "exported"],
)
def test_a_file_that_torch_opens_natively_counts(tmp_path, save, load):
    script = f"import sys, torch\npath = 'w%d.pt2' % 1\n{load}.save(sys.argv[1])"
    write_tree({"make.py": script.encode()}, tmp_path)
    for weight in (1, 2):
        model = torch.nn.Linear(2, 1, bias=False)
        model.weight.data.fill_(weight)
        save(torch.jit.script(model) if save is torch.jit.save else model, tmp_path / "w1.pt2")
        with model_in(tmp_path, "export: make.py").file() as path:
            assert torch.jit.load(path)(torch.ones(2)).item() == 2 * weight


@pytest.mark.slow
def test_watching_a_script_does_not_hinder_a_strict_export(tmp_path):
    (tmp_path / "make.py").write_text("""
import os, sys, torch
class Net(torch.nn.Module):
    def forward(self, x):
        return x * 2 if os.environ.get("DOUBLE") else x + 2
torch.export.save(torch.export.export(Net(), (torch.ones(1),), strict=True), sys.argv[1])
""")
    with model_in(tmp_path, "export: make.py").file() as path, path.open("rb") as file:
        assert torch.export.load(file).module()(torch.ones(1)).item() == 3


def test_an_export_script_runs_in_its_own_folder(tmp_path):
    torch.jit.script(torch.nn.ReLU()).save(tmp_path / "ready.pt")
    write_tree({"make.py": b"import shutil, sys; shutil.copy('ready.pt', sys.argv[1])"}, tmp_path)
    with model_in(tmp_path, "export: make.py").file() as path:
        assert torch.jit.load(path)(torch.tensor([-1.0, 1])).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import absent_library", "(?s)status 1.*No module named 'absent_library'.*Install"),
        ("print('all done')", r"wrote no model.*sys\.argv\[1\]"),
        ("import sys; open(sys.argv[1], 'w').write('text')", "make.py wrote is not a model"),
    ],
)
def test_an_export_scripts_failure_is_shown(tmp_path, code, message):
    (tmp_path / "make.py").write_text(code)
    with pytest.raises(BuildError, match=message):
        model_in(tmp_path, "export: make.py")
