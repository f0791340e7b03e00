"""Which edits to torchcdk itself build something again."""

import pytest

from torchcdk.cache import code, keys
from torchcdk.sources.opening import load_spec

SPEC = load_spec({"handler": "image_classifier", "engine": "onnxruntime"}, source="model.pt")
SOURCES, OUTLINES = code._sources(), code._outlines()


def stage_keys():
    conversion = keys.conversion(SPEC, "model", custom_handler=False)
    return {
        "class": keys.class_variant(SPEC, "model"),
        "layer": keys.layer(SPEC, conversion, "model"),
        "program": keys.program({}, "2.13.0", {}),
        "assets": keys.assets(SPEC, {}),
        "check": keys.check(SPEC, "function", "layer"),
    }


@pytest.fixture
def rebuilt(monkeypatch):
    """The stages whose keys change when text is added to some files."""

    def rebuilt(names, text):
        before = stage_keys()
        edited = {name: code._outline(name, SOURCES[name] + text) for name in names}
        monkeypatch.setattr(code, "_outlines", lambda: OUTLINES | edited)
        return {stage for stage, key in stage_keys().items() if key != before[stage]}

    return rebuilt


def test_a_docstring_or_a_comment_rebuilds_nothing(rebuilt):
    modules = [name for name in SOURCES if name.endswith(".py")]
    assert not rebuilt(modules, b'\n"""More words."""\n# And more.\n')


@pytest.mark.parametrize(
    ("name", "stages"),
    [
        ("builder/engines/onnxruntime/convert.py", {"layer"}),
        ("builder/function/libtorch.py", {"program"}),
        ("builder/check/judge.py", {"check"}),
        ("codegen/packed_tokenizer.py", {"assets"}),
        ("reference/texts.txt", {"layer"}),
        ("tasks/image_classifier/framing.py", {"layer"}),
        ("builder/__main__.py", {"layer", "program", "check"}),
        ("engines.py", {"layer"}),
        ("spec.py", {"class", "layer", "assets", "check"}),
    ],
)
def test_a_change_rebuilds_the_stages_that_run_it(rebuilt, name, stages):
    assert stages <= rebuilt([name], b"\nchanged = True\n")


@pytest.mark.parametrize(
    "name",
    ["tasks/text_reranker/reference.py", "constructs/queue.py", "settings/settings.schema.json"],
)
def test_other_code_rebuilds_nothing(rebuilt, name):
    assert not rebuilt([name], b"\nchanged = True\n")


def test_a_converter_does_not_compile_the_function(rebuilt):
    assert "program" not in rebuilt(["builder/engines/onnxruntime/convert.py"], b"\nx = 1\n")
