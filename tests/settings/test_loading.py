import json
import zipfile

import pytest

from torchcdk.sources.opening import load_spec
from torchcdk.spec import Input, Operation, Output

RETURN = "return: {output: {type: double}}\n"
CURRENT = """\
grad: false
input: {name: pixels, type: base64, validate: true, shape: [1, 3, w, h], cast: float, divide: 255}
return: {result: {type: int, operations: argmax, arguments: 1, item: true}}
"""
INTERMEDIATE = """\
input: {name: pixels, type: base64, validate_field: true, shape: [1, 3, w, h]}
cast: float
divide: 255
return: {result: {type: int, operations: argmax, arguments: 1, item: true}}
"""
FLAT = """\
data: pixels
validate_data: yes
inputs: [1, 3, w, h]
validate_inputs: True
return: {result: {type: int, operation: argmax, arguments: 1, item: true}}
"""


@pytest.mark.parametrize("text", [CURRENT, INTERMEDIATE, FLAT], ids=["current", "middle", "flat"])
def test_every_dialect_gives_the_same_spec(load, text):
    spec = load(text)
    assert spec.inputs == (
        Input(
            name="pixels",
            encoding="base64",
            type="byte",
            shape=(1, 3, "w", "h"),
            cast="float",
            divide=255,
        ),
    )
    argmax = Operation(name="argmax", arguments=(1,))
    assert spec.outputs == (Output(name="result", form="item", type="int", operations=(argmax,)),)
    assert (spec.model, spec.engine, spec.grad) == ("/opt/model.ptc", "libtorch", False)


def test_torchlambdas_own_files(shared_data):
    paths = sorted((shared_data / "torchlambda").glob("*.yaml"))
    assert paths
    for path in paths:
        (given,) = load_spec(path).inputs
        assert given.shape == (1, 3, "width", "height")
        assert (given.cast, given.divide, given.means[0]) == ("float", 255, 0.485)


def test_the_flat_dialect_can_turn_its_defaults_off(load):
    (given,) = load(FLAT + "cast: null\ndivide:\n").inputs
    assert (given.cast, given.divide) == (None, None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(load, encoding, newline):
    clean = CURRENT + "name: café\ntolerance: 0.002\nmetrics: false\n"
    saved = CURRENT + "name: café\ntolerance: 2e-3\nmetrics: False\n"
    assert load(saved.replace("\n", newline).encode(encoding)) == load(clean)


def test_words_that_yaml_might_convert_stay_text(load):
    (given,) = load("input: {name: no, type: int, columns: [y, 2024-01-01, 7]}\n" + RETURN).inputs
    assert (given.name, given.columns, given.shape) == ("no", ("y", "2024-01-01", "7"), (-1, 3))


def test_lists_of_inputs_and_fields_with_anchors(load):
    spec = load("""
        input:
          - &first {name: a, type: float, shape: [3, 2, 2], normalize: {means: [1, 2, 3]}}
          - {<<: *first, name: b, type: bool, normalize: null}
        return:
          - {name: x, from: 1, nested: true}
          - {name: y, from: logits, form: classes}
        top_k: 2
        """)
    a, b = spec.inputs
    assert (a.means, a.stddevs) == ((1, 2, 3), (1, 1, 1))
    assert (b.name, b.type, b.shape, b.means) == ("b", "bool", (3, 2, 2), ())
    fields = [(field.select, field.form, field.top_k) for field in spec.outputs]
    assert fields == [("1", "nested", 2), ("logits", "classes", 2)]


def test_image_preset(load):
    spec = load("handler: image_classifier")
    (image,) = spec.inputs
    assert (image.resize, image.crop, image.shape) == (256, (224, 224), (1, 3, 224, 224))
    assert (image.cast, image.divide, image.stddevs) == ("float", 255, (0.229, 0.224, 0.225))
    assert spec.outputs == (Output(name="classes", form="classes"),)


def test_keys_beside_a_preset_win(load):
    spec = load("""
        handler: image_classifier
        input: {name: digit, resize: [28, 20], crop: null, channels: 1}
        normalize: null
        return: {output: {}}
        """)
    (image,) = spec.inputs
    assert (image.name, image.shape, image.divide, image.means) == (
        "digit",
        (1, 1, 28, 20),
        255,
        (),
    )
    assert spec.outputs == (Output(name="output"),)


def test_text_presets(load, tmp_path):
    spec = load("handler: text_embedder\ntokenizer: t.json\npooling: cls\nmax_length: 8")
    assert (spec.inputs[0].encoding, spec.inputs[0].type) == ("text", "long")
    assert (spec.outputs[0].form, spec.outputs[0].pooling) == ("embedding", "cls")
    assert (spec.tokenizer, spec.max_length) == (tmp_path / "t.json", 8)


def test_paths_are_relative_to_the_file_and_an_override_to_the_caller(load, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert load(CURRENT + r"source: models\a.pt").source == tmp_path / "models" / "a.pt"
    spec = load(CURRENT + "export: make.py", {"make.py": ""}, source="b.pt")
    assert (spec.source, spec.export) == (tmp_path / "elsewhere" / "b.pt", None)


def test_quantizing_widens_the_default_tolerance(load):
    assert load(CURRENT).model_tolerance == 0.001
    assert load(CURRENT + "engine: onnxruntime\nquantize: int8").model_tolerance == 0.05
    assert load(CURRENT + "engine: onnxruntime\nquantize: int8\ntolerance: 0").model_tolerance == 0


def test_onnx_content_picks_its_engine(load, refusal):
    files = {"model.bin": b"\x08\x08\x12\x07pytorch"}
    assert load(CURRENT + "source: model.bin", files).engine == "onnxruntime"
    assert "cannot run an ONNX" in refusal(CURRENT + "source: model.bin\nengine: libtorch", files)


def archive(folder, handler):
    with zipfile.ZipFile(folder / "model.mar", "w") as mar:
        mar.writestr("MAR-INF/MANIFEST.json", json.dumps({"model": {"handler": handler}}))


def test_an_archive_gives_its_handler_as_the_preset(load, tmp_path):
    archive(tmp_path, "image_classifier")
    assert load("source: model.mar").inputs == load("handler: image_classifier").inputs
    assert load("source: model.mar\n" + CURRENT).inputs[0].means == ()


@pytest.mark.parametrize(
    ("handler", "cause"), [("service.py", "is Python code"), ("base_handler", "has no preset")]
)
def test_an_archives_other_handlers_must_be_replaced(load, refusal, tmp_path, handler, cause):
    archive(tmp_path, handler)
    assert f"{handler}, {cause}" in refusal("source: model.mar")
    assert load("source: model.mar\nhandler: image_classifier").outputs[0].form == "classes"


def test_only_a_layer_needs_the_model_under_opt(load, refusal):
    assert load(CURRENT + "model: /mnt/efs/m.pt", in_layer=False).model == "/mnt/efs/m.pt"
    for path in ("/mnt/efs/m.pt", "m.pt", "/opt", "/opt/../etc/m.pt", "/optional/m.pt"):
        assert refusal(CURRENT + f"model: {path}").startswith("settings.yaml:4: model: ")
