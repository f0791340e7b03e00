"""Each format, through a whole build and the real handler."""

import base64
import io
import json
import zipfile

import onnx
import pytest
import torch
from PIL import Image
from safetensors.torch import save
from torch import nn

from tests.builder.study import models
from tests.support.layers import archive, saved
from torchcdk.builder.engines.onnxruntime import convert
from torchcdk.doubts import Doubted

SEVERAL = """
input: [{name: x, type: float, shape: [-1, 3]}, {name: y, type: long, shape: [-1, 2]}]
return:
  - {name: doubled, nested: true}
  - {name: sum, from: "1.sum"}
  - {name: best, from: "1.best", operations: sum, item: true}
  - {name: positive, from: 4}
"""
ROWS = "input: {type: float, shape: [-1, 4]}\nreturn: {output: {type: double}}\n"
NET = """
from torch import nn

class Net(nn.Linear):
    def __init__(self):
        super().__init__(4, 2)
"""


def check_several(function):
    request = {"x": [[1, 5, 2], [0, 0, 3], [4, 1, 1]], "y": [[1, -1], [0, 2], [3, 3]]}
    assert function.invoke(request).json() == {
        "doubled": [[2, 10, 4], [0, 0, 6], [8, 2, 2]],
        "sum": [8, 5, 12],
        "best": 3,
        "positive": [True, False, False, True, True, True],
    }
    assert function.invoke({"x": [[1, 5, 2]], "y": [[1, 1]]}).json()["sum"] == [10]


def check_rows(workshop, package, model):
    x = torch.randn(3, 4)
    with workshop.start(package) as function:
        reply = function.invoke({"data": x.tolist()}).json()
    assert reply["output"] == pytest.approx(model(x).flatten().tolist(), abs=1e-5)


@pytest.mark.parametrize("engine", ["libtorch", "onnxruntime"])
def test_torchscript_with_several_inputs_and_nested_outputs(workshop, engine):
    package = workshop.build(f"{SEVERAL}engine: {engine}", models.Structured())
    with workshop.start(package) as function:
        check_several(function)


def test_an_exported_program_is_compiled_and_its_package_can_be_given_too(workshop):
    rows = {0: torch.export.Dim("rows")}
    inputs = (torch.zeros(2, 3), torch.zeros(2, 2, dtype=torch.long))
    program = torch.export.export(models.Structured(), inputs, dynamic_shapes=(rows, rows))
    files = {"net.pt2": saved(program, torch.export.save)}
    package = workshop.build(f"{SEVERAL}source: net.pt2", files=files)
    assert "Compiled by AOTInductor" in " ".join(package.lines)
    with workshop.start(package) as function:
        check_several(function)
        uneven = function.invoke({"x": [[1, 5, 2], [1, 1, 1]], "y": [[1, 1]] * 9})
        assert uneven.json()["errorType"] == "ModelError"
        check_several(function)

    # The layer holds an unpacked package, so zipping it again saves a second compilation.
    file = io.BytesIO()
    with zipfile.ZipFile(package.layer.path) as layer, zipfile.ZipFile(file, "w") as rezipped:
        for name in layer.namelist():
            if name.startswith("model.ptc/"):
                rezipped.writestr(name, layer.read(name))
    text, files = f"{SEVERAL}source: net.pt2", {"net.pt2": file.getvalue()}
    with pytest.raises(Doubted, match="has no guards"):
        workshop.build(text, files=files)
    package = workshop.build(f"{text}\naccept: [unguarded_indexes]", files=files)
    assert "shipped as it is" in " ".join(package.lines)
    with workshop.start(package) as function:
        check_several(function)


def test_onnx_with_external_data(workshop, tmp_path):
    model = nn.Linear(4, 2)
    graph = convert.from_module(model, [torch.zeros(1, 4)], [[0]])
    onnx.save(graph, tmp_path / "net.onnx", save_as_external_data=True, size_threshold=0)
    check_rows(workshop, workshop.build(ROWS, tmp_path / "net.onnx"), model)


def test_safetensors_with_a_model_file(workshop):
    model = nn.Linear(4, 2)
    files = {"net.py": NET, "net.safetensors": save(model.state_dict())}
    package = workshop.build(f"{ROWS}source: net.safetensors\nmodel_file: net.py", files=files)
    check_rows(workshop, package, model)


def test_an_archive_needs_no_other_setting(workshop):
    code = """
from torch import nn

class Colours(nn.Sequential):
    def __init__(self):
        super().__init__(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, 3, bias=False))
"""
    members = {
        "model.py": code,
        "weights.pth": saved({"2.weight": torch.eye(3)}),
        "index_to_name.json": json.dumps({"0": "red", "1": "green", "2": "blue"}),
    }
    content = archive(
        members, handler="image_classifier", modelFile="model.py", serializedFile="weights.pth"
    )
    photo = io.BytesIO()
    Image.new("RGB", (30, 20), (0, 100, 255)).save(photo, "PNG")
    with workshop.start(workshop.build("source: a.mar", files={"a.mar": content})) as function:
        reply = function.invoke({"data": base64.b64encode(photo.getvalue()).decode()}).json()
        assert [one["label"] for one in reply["classes"]] == ["blue", "green", "red"]
        assert function.invoke({"action": "describe"}).json()["name"] == "archived"


@pytest.mark.slow
def test_an_archives_pt2_options_compile_its_class_with_variable_sizes(workshop):
    code = """
from torch import nn

class Net(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1))
"""
    model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1))
    members = {"net.py": code, "net.pth": saved(model.state_dict()), "c.yaml": "pt2: inductor"}
    content = archive(members, modelFile="net.py", serializedFile="net.pth", configFile="c.yaml")
    package = workshop.build(
        "source: a.mar\ninput: {type: float, shape: [n, 3, h, w]}\n"
        "return: {output: {type: double}}",
        files={"a.mar": content},
    )
    assert "Compiled by AOTInductor" in " ".join(package.lines)
    with workshop.start(package) as function:
        for x in (torch.randn(1, 3, 9, 14), torch.randn(5, 3, 21, 8)):
            reply = function.invoke({"data": x.tolist()}).json()
            assert reply["output"] == pytest.approx(model(x).flatten().tolist(), abs=1e-5)
