"""The guide's two handlers, moved as it shows, answer as they did on their own servers."""

import io
import json
import re
import sys
import tarfile
import zipfile
from types import SimpleNamespace

import pytest
import torch

from tests.hooks.models import posted
from tests.support.workshop import ROOT
from torchcdk.errors import BuildError

GUIDE = (ROOT / "docs/move-from-another-server.md").read_text("utf-8")
MOVES = re.findall(r"```diff\n(.*?)```\s*```yaml\n(.*?)```", GUIDE, re.S)
MODEL = torch.nn.Linear(2, 1)
MODEL.load_state_dict({"weight": torch.tensor([[0.7, -0.4]]), "bias": torch.zeros(1)})


def side(diff, left_out):
    return "\n".join(line[1:] for line in diff.splitlines() if not line.startswith(left_out))


def model_file():
    torch.jit.save(torch.jit.script(MODEL), file := io.BytesIO())
    return file.getvalue()


def moved(workshop, diff, keys, files):
    """Its error without the last line, `accept`, points to hooks."""
    [(example, request)] = re.findall(r"examples: (\S+) +# (.*)", keys)
    files |= {"hooks.py": side(diff, "-"), example: request, "requirements.txt": "numpy==2.2.6"}
    with pytest.raises(BuildError, match="`hooks`"):
        workshop.build(keys.rpartition("accept:")[0], files=files)
    return workshop.start(workshop.build(keys, files=files))


def test_a_torchserve_handler(workshop, monkeypatch):
    diff, keys = MOVES[0]
    manifest = {"model": {"serializedFile": "model.pt", "handler": "handler.py"}}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("MAR-INF/MANIFEST.json", json.dumps(manifest))
        archive.writestr("model.pt", model_file())
        archive.writestr("handler.py", side(diff, "+"))
    base = SimpleNamespace(BaseHandler=object)
    monkeypatch.setitem(sys.modules, "ts.torch_handler.base_handler", base)
    exec(side(diff, "+"), old := {})
    handler, bodies = old["Handler"](), [{"amount": 120, "age": 31}, {"amount": 2, "age": 70}]
    right = handler.postprocess(MODEL(handler.preprocess([{"body": body} for body in bodies])))
    assert right[0] != right[1]
    with moved(workshop, diff, keys, {"fraud.mar": file.getvalue()}) as function:
        assert [posted(function, body, path="/predictions/fraud") for body in bodies] == right


def test_sagemakers_functions(workshop):
    diff, keys = MOVES[1]
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        for name, content in ("model.pt", model_file()), ("inference.py", side(diff, "+").encode()):
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    exec(side(diff, "+"), old := {})
    body = '{"readings": [9.25, -3]}'
    right = json.loads(old["output_fn"](MODEL(old["input_fn"](body, "")), ""))
    with moved(workshop, diff, keys, {"model.tar.gz": file.getvalue()}) as function:
        assert posted(function, body, path="/invocations") == right
