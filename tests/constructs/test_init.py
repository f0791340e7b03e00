"""The files that `torchcdk init` writes, and the settings that it drafts."""

import ast
import base64
import io
import json

import onnx
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from torch import nn

from tests.support.bundles import folder_of, manifest, tarball
from tests.support.layers import saved
from torchcdk.cli import main
from torchcdk.settings import load_settings
from torchcdk.sources.opening import load_spec
from torchcdk.starter.new_app import EXAMPLE, SETTINGS


class Words(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(9, 4)

    def forward(self, ids, mask):
        return (self.table(ids) * mask.unsqueeze(-1)).sum(1)


class Pair(nn.Module):
    def forward(self, prices, counts):
        return prices * counts


@pytest.fixture
def draft(tmp_path):
    def run(file, *flags):
        assert main(["init", str(tmp_path / "app"), "--source", str(file), *flags]) == 0
        assert load_settings(tmp_path / "app" / SETTINGS).source == file
        return load_spec(tmp_path / "app" / SETTINGS)

    return run


def described(spec):
    return [(given.name, given.type, given.shape) for given in spec.inputs]


@pytest.mark.parametrize("freeze", [False, True])
def test_torchscript_is_judged_by_its_first_layer(tmp_path, draft, freeze):
    model = torch.jit.script(nn.Sequential(nn.Linear(7, 5), nn.Linear(5, 2)).eval())
    file = tmp_path / "it's #1: a model.pt"
    (torch.jit.freeze(model) if freeze else model).save(file)
    assert described(draft(file)) == [("data", "float", (-1, 7))]


@pytest.mark.parametrize(
    ("model", "kind", "cast", "shape"),
    [
        (nn.Linear(4, 2).double(), "double", None, (-1, 4)),
        (nn.Linear(4, 2).half(), "float", "half", (-1, 4)),
        (nn.LSTM(5, 6), "float", None, (-1, -1, 5)),
    ],
)
def test_the_guess_follows_the_first_layers_type_and_kind(
    tmp_path, draft, model, kind, cast, shape
):
    torch.jit.script(model).save(tmp_path / "net.pt")
    (given,) = draft(tmp_path / "net.pt").inputs
    assert (given.type, given.cast, given.shape) == (kind, cast, shape)


def test_a_colour_convolution_means_photos(tmp_path, draft):
    torch.jit.script(nn.Conv2d(3, 4, 3)).save(tmp_path / "net.pt")
    assert draft(tmp_path / "net.pt").inputs[0].encoding == "image"


def test_an_embedding_means_text(tmp_path, draft, capsys):
    torch.jit.script(Words()).save(tmp_path / "words.pt")
    assert draft(tmp_path / "words.pt").tokenizer == tmp_path / "tokenizer.json"
    assert "Put its tokenizer.json beside the model" in capsys.readouterr().err


@pytest.mark.parametrize("form", ["pt2", "onnx"])
def test_declared_inputs_are_copied(tmp_path, draft, form):
    file, names = tmp_path / f"pair.{form}", ["prices", "counts"]
    inputs = (torch.ones(2, 3), torch.ones(2, 3, dtype=torch.long))
    if form == "onnx":
        axes = {name: {0: "rows"} for name in names}
        torch.onnx.export(Pair(), inputs, file, dynamo=False, input_names=names, dynamic_axes=axes)
    else:
        shapes = [{0: torch.export.Dim("rows")}] * 2
        torch.export.save(torch.export.export(Pair(), inputs, dynamic_shapes=shapes), file)
    assert described(draft(file)) == [("prices", "float", (-1, 3)), ("counts", "long", (-1, 3))]


def test_a_fixed_image_size_is_kept(tmp_path, draft):
    file = tmp_path / "net.onnx"
    torch.onnx.export(nn.Conv2d(3, 4, 3), (torch.ones(1, 3, 56, 56),), file, dynamo=False)
    given = draft(file).inputs[0]
    assert (given.resize, given.crop) == (64, (56, 56))


@pytest.mark.parametrize(
    ("task", "handler"), [("detect", "object_detector"), ("classify", "image_classifier")]
)
def test_a_yolo_export_gives_its_task_and_keeps_its_own_steps(tmp_path, draft, task, handler):
    file = tmp_path / "yolo.onnx"
    torch.onnx.export(nn.Conv2d(3, 4, 3), (torch.ones(1, 3, 56, 56),), file, dynamo=False)
    onnx.helper.set_model_props(model := onnx.load(file), {"task": task, "names": "{0: 'cat'}"})
    onnx.save(model, file)
    spec = draft(file)
    assert (spec.task, spec.written_steps) == (handler, ())


def test_weights_need_their_class(tmp_path, draft, capsys):
    weights, code = tmp_path / "weights.pth", tmp_path / "net.py"
    torch.save(nn.Linear(6, 2).state_dict(), weights)
    assert main(["init", str(tmp_path / "app"), "--source", str(weights)]) == 1
    assert "--model-file" in capsys.readouterr().err
    assert not (tmp_path / "app").exists()
    code.touch()
    spec = draft(weights, "--model-file", str(code))
    assert (spec.model_file, spec.inputs[0].shape) == (code, (-1, 6))


def test_the_example_is_a_request_that_the_model_takes(tmp_path, draft):
    model = nn.Linear(7, 2)
    torch.jit.script(model).save(tmp_path / "net.pt")
    assert draft(tmp_path / "net.pt").examples == ()
    request = json.loads((tmp_path / "app" / EXAMPLE).read_text())
    assert model(torch.tensor(request["data"])).shape == (1, 2)
    assert "xfail" not in (tmp_path / "app/tests/test_function.py").read_text()


def test_the_example_is_a_photo_or_a_text_where_the_model_takes_one(tmp_path):
    def data(name, model):
        torch.jit.script(model).save(file := tmp_path / f"{name}.pt")
        assert main(["init", str(tmp_path / name), "--source", str(file)]) == 0
        return json.loads((tmp_path / name / EXAMPLE).read_text())["data"]

    assert (
        Image.open(io.BytesIO(base64.b64decode(data("photos", nn.Conv2d(3, 4, 3))))).mode == "RGB"
    )
    assert "Lisbon" in data("words", Words())


def test_an_example_of_guessed_sizes_says_so(tmp_path, draft, capsys):
    torch.jit.script(nn.Conv1d(2, 4, 3)).save(tmp_path / "net.pt")
    draft(tmp_path / "net.pt")
    assert "some of its sizes are a guess" in capsys.readouterr().err
    assert "xfail" in (tmp_path / "app/tests/test_function.py").read_text()


def test_a_readme_and_a_gitignore_stay_as_they_are(tmp_path, capsys):
    mine = {"README.md": "Mine.", ".gitignore": ".venv/\n"}
    for name, text in mine.items():
        (tmp_path / name).write_text(text)
    assert main(["init", str(tmp_path)]) == 0
    assert {name: (tmp_path / name).read_text() for name in mine} == mine
    assert "npx aws-cdk deploy" in (tmp_path / "TORCHCDK.md").read_text()
    printed = capsys.readouterr().err
    assert "cdk.out/" in printed
    assert ".venv/" not in printed


def test_nothing_is_overwritten(tmp_path, capsys):
    (tmp_path / "app.py").write_text("mine")
    assert main(["init", str(tmp_path)]) == 1
    assert "already has app.py" in capsys.readouterr().err
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("app.py", "mine")]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (".", "tests is a file"),
        ("tests/app", "tests is a file"),
        ("app --source absent.pt", "absent.pt does not exist"),
        (f"app --source hf://owner/name@{'a' * 40}/model.onnx", "Download it"),
        ("app --source tests --model-file .", "is a folder. Give --model-file"),
    ],
)
def test_a_wrong_path_leaves_no_half_of_an_app(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tests").touch()
    assert main(["init", *arguments.split()]) == 1
    assert cause in capsys.readouterr().err
    assert [file.name for file in tmp_path.iterdir()] == ["tests"]


@pytest.mark.parametrize(("folder", "name"), [("My_App", "My-App"), ('3 "d"', "model-3-d")])
def test_the_stack_is_named_for_the_folder(tmp_path, folder, name):
    assert main(["init", str(tmp_path / folder)]) == 0
    assert f'ModelStack(app, "{name}")' in (tmp_path / folder / "app.py").read_text()


def install_commands(app):
    """The pipeline's, which must be the README's too."""
    module = ast.parse((app / "stacks" / "pipeline_stack.py").read_text())
    (commands,) = [ast.literal_eval(n.value) for n in module.body if isinstance(n, ast.Assign)]
    assert "\n".join(commands) in (app / "README.md").read_text()
    return commands


def test_torch_is_installed_as_its_cpu_build(tmp_path):
    assert main(["init", str(tmp_path)]) == 0
    first, second = install_commands(tmp_path)
    assert "torch" in first.split()
    assert first.endswith("/cpu")
    assert second.endswith("-r requirements.txt")


def test_a_whole_model_needs_no_torch(tmp_path, draft):
    torch.jit.script(nn.Linear(2, 2)).save(tmp_path / "net.pt")
    draft(tmp_path / "net.pt")
    assert len(install_commands(tmp_path / "app")) == 1
    assert "torch" not in (tmp_path / "app" / "requirements.txt").read_text().splitlines()


def test_safetensors_weights_bring_their_reader(tmp_path, draft):
    save_file(nn.Linear(2, 2).state_dict(), tmp_path / "weights")
    (tmp_path / "net.py").touch()
    draft(tmp_path / "weights", "--model-file", str(tmp_path / "net.py"))
    lines = (tmp_path / "app" / "requirements.txt").read_text().splitlines()
    assert {"torch", "safetensors"} <= set(lines)


WEIGHTS = {"model.pth": saved(nn.Linear(2, 2).state_dict())}
MODEL_FN = "def model_fn(folder): ..."
WITH_CLASS = manifest(serializedFile="model.pth", modelFile="net.py", handler="image_classifier")


@pytest.mark.parametrize(
    ("members", "needs_torch"),
    [
        (WEIGHTS | {"code/inference.py": MODEL_FN}, True),
        (WEIGHTS | WITH_CLASS | {"net.py": "class Net: ..."}, True),
        ({"model.pt": saved(torch.jit.script(nn.Linear(2, 2)), torch.jit.save)}, False),
    ],
    ids=["model_fn", "class", "whole"],
)
def test_an_archive_needs_torch_if_its_python_makes_the_model(
    tmp_path, draft, monkeypatch, members, needs_torch
):
    monkeypatch.setenv("TORCHCDK_CACHE_DIR", str(tmp_path / "cache"))
    draft(tarball(tmp_path / "model.tar.gz", members))
    lines = (tmp_path / "app" / "requirements.txt").read_text().splitlines()
    assert ("torch" in lines) == needs_torch
    assert len(install_commands(tmp_path / "app")) == 1 + needs_torch


def test_a_folder_takes_a_model_fn_from_outside(tmp_path, draft):
    folder_of(tmp_path, {"serve.py": MODEL_FN, "job/model.pth": WEIGHTS["model.pth"]})
    spec = draft(tmp_path / "job", "--model-file", str(tmp_path / "serve.py"))
    assert spec.model_file == tmp_path / "serve.py"
    assert len(install_commands(tmp_path / "app")) == 2
