"""A main.cpp that release a7889e6 wrote, with its settings declared in it, answers unchanged.

That release wrote the files in handlers/. Leave them as they are.
"""

import hashlib
import json
import zipfile

import pytest
from ruamel.yaml import YAML

from tests.release.handlers_in_one import HANDLERS, NAMES
from tests.release.models import REQUESTS, SIDE_FILES, model_for
from torchcdk.local.url_event import url_event

SETTINGS = YAML(typ="safe").load(HANDLERS / "settings.yaml")
ASSETS = json.loads((HANDLERS / "assets.json").read_text())


def bodies(function, task):
    replies = {
        path: function.invoke(
            url_event(
                "POST", path, [("Content-Type", "application/json")], json.dumps(body).encode()
            )
        ).json()
        for path, body in REQUESTS[task].items()
    }
    assert {reply["statusCode"] for reply in replies.values()} == {200}, replies
    # The three steps scale an embedding once more, which may change its last digit.
    return {
        path: json.loads(reply["body"], parse_float=lambda text: round(float(text), 4))
        for path, reply in replies.items()
    }


def released_assets(package, task, path):
    """With no plan. Of a packed tokenizer only the hash is kept, which today's must have."""
    with zipfile.ZipFile(package.function.parts[-1]) as today, zipfile.ZipFile(path, "w") as kept:
        for name, content in ASSETS[task].items():
            is_packed = name.endswith(".bin")
            assert not is_packed or hashlib.sha256(today.read(name)).hexdigest() == content
            kept.writestr(name, today.read(name) if is_packed else content)
    return path


@pytest.mark.parametrize("task", SETTINGS)
def test_it_answers_as_the_function_that_is_checked_against_pytorch(
    workshop, released_handlers, tmp_path, task
):
    keys = SETTINGS[task] | {"engine": "onnxruntime"}
    keys |= {} if task == "tensors" else {"handler": task}
    text = "\n".join(f"{key}: {json.dumps(value)}" for key, value in keys.items())
    package = workshop.build(text, model_for(task), SIDE_FILES)
    with workshop.start(package) as function:
        expected = bodies(function, task)
    released = released_assets(package, task, tmp_path / "assets.zip")
    assert task in NAMES
    for name in {task, f"{task}.custom"} & set(NAMES):
        for assets in (released, package.function.parts[-1]):
            with released_handlers.start(name, package, assets) as function:
                assert bodies(function, task) == expected, name
