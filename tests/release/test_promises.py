"""What users made with the first release, 117dd73, works with today's code.

That release wrote the data in this folder: settings files and what they
meant, a layer's manifest, and its replies. Leave them as they are.
tests/constructs/test_logical_ids.py holds the logical ids.
"""

import json
import shutil
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import xxhash

from tests.release.sums import sums
from torchcdk.settings import load_settings
from torchcdk.sources.opening import resolve

HERE = Path(__file__).parent
MEANINGS = json.loads((HERE / "meanings.json").read_text())
SETTINGS = (HERE / "torchlambda.yaml").read_text()
NOW_REFUSED = {"a\tb\tc\n1.000\t2\t3": "may mark decimals or thousands"}
"""The bodies whose replies CHANGELOG.md lists as changed."""


def as_released(value, released):
    """Without the keys that came later."""
    if isinstance(released, dict):
        return {key: as_released(value[key], part) for key, part in released.items()}
    if isinstance(released, list):
        return [as_released(*pair) for pair in zip(value, released, strict=True)]
    return value


@pytest.mark.parametrize("name", MEANINGS)
def test_a_settings_file_means_what_it_meant(name, tmp_path):
    (tmp_path / "examples").mkdir()
    texts = (f"examples/{one}.txt" for one in ("word", "praise", "complaint", "review"))
    for side_file in ("export.py", "labels.txt", "example.json", *texts):
        (tmp_path / side_file).write_text("a")
    settings = load_settings(shutil.copy(HERE / "settings" / f"{name}.yaml", tmp_path))
    meaning = resolve(settings).model_dump(mode="json")
    meaning["remote_tokenizer"] = settings.tokenizer_address
    # Float had no name, and CHANGELOG.md lists int16 as the new default.
    if meaning["quantize"] == "none" or meaning["quantize_is_default"]:
        meaning["quantize"] = None
    assert as_released(meaning, MEANINGS[name]) == MEANINGS[name]


def with_released_manifest(package, path):
    manifest = json.loads((HERE / "manifest.json").read_text())
    with zipfile.ZipFile(package.layer.path) as today, zipfile.ZipFile(path, "w") as layer:
        for name in manifest["files"]:
            layer.writestr(name, content := today.read(name))
            manifest["files"][name] = {
                "size": len(content),
                "xxh3": xxhash.xxh3_64_hexdigest(content),
            }
        layer.writestr("model.ptc.json", json.dumps(manifest))
    return replace(package, layer=replace(package.layer, path=path))


@pytest.mark.parametrize("kept", ["settings", "layer", "handler"])
def test_the_replies_are_the_releases(workshop, released_handlers, tmp_path, kept):
    package = workshop.build(SETTINGS, sums())
    if kept == "layer":
        package = with_released_manifest(package, tmp_path / "layer.zip")
    start = partial(released_handlers.start, "tensors") if kept == "handler" else workshop.start
    with start(package) as function:
        for exchange in map(json.loads, (HERE / "replies.jsonl").read_text().splitlines()):
            reply = function.invoke(exchange["event"]).json()
            for key in ("headers", "multiValueHeaders"):
                reply.get(key, {}).pop("Server-Timing", None)
            if cause := NOW_REFUSED.get(str(exchange["event"].get("body"))):
                assert (reply["statusCode"], cause in reply["body"]) == (400, True)
            else:
                assert reply == exchange["reply"], exchange["event"]
