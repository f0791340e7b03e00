"""Each mistake is reported with its file, its line, its key and the likely fix."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from torchcdk.codegen import main_file
from torchcdk.errors import SettingsError
from torchcdk.settings.schema import InputKeys, ResultKeys, SettingsKeys
from torchcdk.sources.opening import load_spec

GOOD = """\
input:
  type: float
  shape: [1, 3, 4, 4]
return:
  result:
    operations: argmax
"""


def changed(old, new):
    assert old in GOOD
    return GOOD.replace(old, new)


def with_input(line):
    return changed("return:", f"  {line}\nreturn:")


@pytest.mark.parametrize(
    ("text", "start", "fix"),
    [
        (GOOD + "normalise: {}", "7: normalise: Unknown key", "`normalize`"),
        (GOOD + "zzz: 1", "7: zzz: Unknown key", "source, export"),
        (GOOD + "resize: 5", "7: resize: Unknown key here", "under `input`"),
        (GOOD + "    argumnets: 1", "7: return.result.argumnets:", "`arguments`"),
        (changed("result", "output"), "6: return.output.operations:", "under `return.result`"),
        (GOOD + "  type: int", "7: return.type: Unknown key here", "under `return.result`"),
        ("handler: image_classifier\ninput: {channels: 1}", "2: input.channels:", "`normalize:"),
        ("handler: image_classifier\ninput: {resize: 32}", "2: input.resize:", "`crop`"),
        ("handler: image_classifier\ninput: [{resize: [300, 64]}]", "2: input[0].resize:", "black"),
        (changed("input:", "inputs:"), "1: inputs:", "`input`"),
        (changed("return:", "outputs:"), "4: outputs:", "`return`"),
        (changed("[1,", "[None,"), "3: input.shape[0]: None is no size", "-1"),
        (GOOD + "labels: .", "7: labels:", "is a folder. Name the file"),
        (changed("float", "flaot"), "2: input.type: Expected 'base64'", "`float`"),
        (changed("float", "uint8"), "2: input.type:", "`byte`"),
        (changed("  type: float\n", ""), "1: input.type: This key is needed", "type: float"),
        (changed("  shape: [1, 3, 4, 4]\n", ""), "1: input.shape: This key is needed", "shape: ["),
        (changed("[1, 3, 4, 4]", "1x3"), "3: input.shape: Expected a list", '"1x3"'),
        (changed("[1, 3, 4, 4]", "\n  - 1\n  - 2.5"), "5: input.shape[1]:", "whole number or text"),
        (changed("[1, 3", "[0, 3"), "3: input.shape[0]:", "-1"),
        (changed("[1, 3", "[true, 3"), "3: input.shape[0]:", "whole number"),
        (changed("[1, 3", "['1', 3"), "3: input.shape[0]:", "Remove the quotes"),
        (changed("[1, 3", "[data, 3"), "3: input.shape[0]:", "is an input"),
        (changed("float\n  shape: [1, 3", "base64\n  shape: [-1, -1"), "3: input.shape:", "Name"),
        (with_input("divide: 0"), "4: input.divide:", "zero"),
        (with_input("divide: .nan"), "4: input.divide:", "finite"),
        (with_input("divide: 255,0"), "4: input.divide:", "a number"),
        (with_input("crop: [1, 2, 3]"), "4: input.crop:", "at most 2"),
        (with_input("columns: [a, b]"), "4: input.columns:", "ends in 4"),
        (with_input("columns: [a, b, c, a]"), "4: input.columns[3]:", "twice"),
        (GOOD + "normalize:\n  means: [1, 2]", "8: normalize.means:", "one or 3"),
        (GOOD + "normalize:\n  stddevs: [1, 0, 1]", "8: normalize.stddevs:", "zero"),
        (GOOD + "normalize:\n  std: 1", "8: normalize.std:", "`stddevs`"),
        (GOOD + "grad: maybe", "7: grad:", "true or false"),
        (GOOD + "top_k: 0", "7: top_k:", "at least 1"),
        (GOOD + "engine: onnx", "7: engine:", "`onnxruntime`"),
        (GOOD + "quantize: int8", "7: quantize:", "engine: onnxruntime"),
        (GOOD + "engine: onnxruntime\nexplain: true", "8: explain:", "libtorch"),
        (GOOD + "source: a.pt\nexport: b.py", "8: export:", "only one"),
        (GOOD + "labels: setings.yaml", "7: labels: There is no file", "`settings.yaml`"),
        (GOOD + "examples:\n  - cat.jpg", "8: examples[0]: There is no file", "relative"),
        (GOOD + "cast: flaot", "7: cast:", "`float`"),
        (with_input("cast: int") + "cast: int", "8: cast:", "only one"),
        (GOOD + "    item: true\n    nested: true", "8: return.result.nested:", "Remove"),
        (GOOD + "  output: {name: result}", "5: return.result.name:", "Rename"),
        (changed("argmax", "\n    - abs\n    - sun"), "8: return.result.operations[1]:", "mean `"),
        (changed(": float", ":\xa0float"), "3: not valid YAML", "no-break space"),
        (changed("s: argmax", ": argmx"), "6: return.result.operation:", "`argmax`"),
        ("data: x\ninputs: [1, 0]\nreturn: {output: {}}", "2: inputs[1]:", "-1"),
        ("input: {type: int, shape: [1]}", "1: return:", "output"),
        ("source: a.pt", "1: Nothing says", "handler: image_classifier"),
        ("handler: image-classifier", "1: handler:", "`image_classifier`"),
        ("handler: text_classifier", "1: handler:", "tokenizer:"),
        ("input:\n- {type: image}\n- {type: image}", "3: input[1].name:", "Rename"),
        ("input:\n- {type: image}\n- {type: image}\nnormalize: {}", "4: normalize:", "Move"),
        (GOOD + "input: {}", "7: input:", "already given on line 1"),
        (changed("  type", "\ttype"), "2: not valid YAML", "tab"),
        (changed("4, 4]", "4, 4"), "4: not valid YAML", "line 3"),
        (GOOD + "name: !!python/name:os.getcwd", "7: name:", "plain value"),
        (GOOD + 'name: "a\\0b"', "7: name:", "NUL"),
        ("input: &loop [*loop]", "1: input:", "nested too deeply"),
        ("", "1: expected settings", "torchcdk settings"),
        (b"grad: false\nname: caf\xe9", "2: this is not UTF-8", "Save"),
    ],
    ids=lambda value: str(value)[-24:],
)  # fmt: skip
def test_mistake(refusal, text, start, fix):
    message = refusal(text)
    assert message.startswith(f"settings.yaml:{start}")
    assert fix in message


def test_several_mistakes_are_reported_at_once_in_order(refusal):
    lines = refusal("zzz: 1\n" + changed("float", "real") + "grad: 7").splitlines()
    assert [line.split(":")[1] for line in lines] == ["1", "3", "8"]


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SettingsError, match=r"absent\.yaml: cannot be read"):
        load_spec(tmp_path / "absent.yaml")


def keys_of(*sections):
    return [field.alias or name for keys in sections for name, field in keys.model_fields.items()]


WORDS = [
    "float",
    "image",
    "text",
    "sum",
    "image_classifier",
    "list",
    "one",
    "1,{",
    "",
    "~x",
    "a" * 300,
]
KEYS = st.sampled_from([*keys_of(SettingsKeys, InputKeys, ResultKeys), "result", "inputs", "one"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)


@given(
    st.sampled_from(["", "  ", "    "]),
    KEYS,
    VALUES,
    st.sampled_from([GOOD, "handler: image_classifier\ninput:\n"]),
)
@settings(
    max_examples=300, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
def test_any_value_under_any_key_is_taken_or_refused_by_name(load, indent, key, value, start):
    try:
        main = main_file(
            load(f"{start}{indent}{key}: {json.dumps(value)}"), s3_client=False, editable=True
        ).encode()
    except SettingsError as error:
        message = str(error)
    else:
        message = None
    assert "/" in message if message else b"int main()" in main


def test_a_model_in_place_of_the_settings(tmp_path):
    (tmp_path / "model.pt").write_bytes(b"PK\x03\x04\0\0\x80")
    with pytest.raises(SettingsError, match=r"model\.pt is not a settings file.*`source`"):
        load_spec(tmp_path / "model.pt")
