"""Each stage of a build is done again only when its own inputs change."""

import json
from dataclasses import replace

import pytest
import torch
from torch import nn

from tests.support.layers import saved, settings
from tests.support.workshop import told
from torchcdk.errors import BuildError

CLASSES = settings("[-1, 4]", reply="[{name: classes, form: classes}]", engine="onnxruntime")
TABLE = settings("[-1, 4]", reply="{output: {}}", engine="onnxruntime")


@pytest.fixture
def build(workshop, capsys):
    """Builds with one model that no cache has seen, and gives what the build printed."""
    torch.seed()
    model = workshop.settings("", nn.Linear(4, 2)).with_name("model.pt")

    def build(text, files=None):
        capsys.readouterr()
        return workshop.build(text, model, files), capsys.readouterr().err

    return build


def test_labels_compile_nothing_and_a_cached_build_prints_its_report(workshop, build):
    first, said = build(CLASSES)
    assert "Converting" in said
    again, said = build(CLASSES)
    assert said == "".join(f"torchcdk: {line}\n" for line in told(first).splitlines())
    assert "Compared the function's replies" in said
    assert replace(again, spec=first.spec) == first

    labelled, said = build(f"{CLASSES}\nlabels: l.txt", {"l.txt": "cat\ndog"})
    assert "Compiling" not in said
    assert "Converting" not in said
    with workshop.start(labelled) as function:
        classes = function.invoke({"data": [1, 2, 3, 4]}).json()["classes"]
    assert {one["label"] for one in classes} == {"cat", "dog"}


def test_a_tolerance_or_another_reply_converts_nothing_even_after_a_refusal(build):
    with pytest.raises(BuildError, match="raise `tolerance`"):
        build(f"{TABLE}\nquantize: int8\ntolerance: 1.0e-9")
    for text in (f"{TABLE}\ntolerance: 0.5", CLASSES):
        assert "Converting" not in build(f"{text}\nquantize: int8")[1]


def test_the_python_class_is_the_original_where_its_trace_lost_a_branch(workshop):
    code = """
import numpy, torch
class Net(torch.nn.Linear):
    def __init__(self):
        super().__init__(4, 1)
    def forward(self, x):
        return super().forward(x / 255 if x.max() > 100 else x) / numpy.sqrt(4)
"""
    files = {"net.py": code, "net.pth": saved(nn.Linear(4, 1).state_dict())}
    text = f"{TABLE}\nsource: net.pth\nmodel_file: net.py\naccept:\n- traced_branch"
    with pytest.raises(BuildError, match=r"(?s)values up to 255.*`accept: \[extreme_values\]`"):
        workshop.build(text, files=files)
    text += "\n- extreme_values"
    assert workshop.build(text, files=files).checked.error < 1e-6
    files["row.json"] = json.dumps({"data": [10, 20, 30, 250]})
    with pytest.raises(BuildError, match=r"as the class Net does.*the example row\.json"):
        workshop.build(f"{text}\nexamples: row.json", files=files)
