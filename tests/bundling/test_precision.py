"""int16 as the default: kept where the real function passes the check, and given up where not."""

import json
import re
import zipfile

import pytest
import torch
from torch import nn

from tests.tasks.text_models import WORDS, encoded, tokenizer
from torchcdk.errors import BuildError, SettingsError
from torchcdk.settings import load_settings
from torchcdk.sources.opening import resolve

TEXTS = ["a good film", "the bad films", "good " * 40, "a bad film ."]
SETTINGS = "handler: text_classifier\ntokenizer: tokenizer.json\nengine: onnxruntime\n"


class Reader(nn.Module):
    """Each of its `lopsided` layers reads one huge value, which drowns the others in 16 bits."""

    def __init__(self, lopsided=(), width=192):
        super().__init__()
        torch.manual_seed(0)
        self.words, self.head = nn.Embedding(len(WORDS), width), nn.Linear(width, 3)
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(4))
        self.lifts = nn.Parameter(torch.zeros(4, width))
        self.requires_grad_(False)
        for n, layer in enumerate(self.layers):
            layer.weight *= 3
            layer.weight[:, 0] = 0
            self.lifts[n, 0] = 3e4 * (n in lopsided)

    def forward(self, input_ids, attention_mask):
        states = self.words(input_ids)
        for n, layer in enumerate(self.layers):
            states = layer(states + self.lifts[n]).relu()
        mask = attention_mask.unsqueeze(2)
        return self.head((states * mask).sum(1) / mask.sum(1))


@pytest.fixture
def build(workshop, capsys):
    def built(model, keys="", **options):
        files = {"tokenizer.json": tokenizer().to_str()}
        package = workshop.build(SETTINGS + keys, model, files, **options)
        return package, capsys.readouterr().err

    return built


def assert_serves(workshop, package, model, precision):
    with workshop.start(package) as function:
        described = function.invoke({"action": "describe"}).json()
        replies = function.invoke({"instances": [{"data": text} for text in TEXTS]}).json()
    assert (described["task"], described["quantize"]) == ("text_classifier", precision)
    assert package.spec.quantize == precision
    for text, reply in zip(TEXTS, replies["predictions"], strict=True):
        right = model(*encoded(text)[:2]).softmax(1)[0].tolist()
        found = {one["index"]: one["probability"] for one in reply["classes"]}
        limit = 1e-6 if precision == "none" else 1e-3
        assert found == pytest.approx(dict(enumerate(right)), abs=limit)


def layer_file(package, name):
    with zipfile.ZipFile(package.layer.path) as layer:
        return layer.read(name)


def test_a_change_of_precision_changes_only_the_layer(workshop, build):
    half, said = build(model := Reader())
    whole, _ = build(model, "quantize: none")
    assert "(limit 0.005)" in said
    assert_serves(workshop, half, model, "int16")
    assert_serves(workshop, whole, model, "none")
    assert half.function.key == whole.function.key
    assert half.layer.unzipped_bytes < 0.56 * whole.layer.unzipped_bytes

    # Code that has no kernels knows version 2. It must run the one, and refuse the other.
    manifests = (json.loads(layer_file(one, "model.ptc.json")) for one in (half, whole))
    assert [(one["version"], bool(one["padding"])) for one in manifests] == [(3, True), (2, True)]
    assert b"torchcdk" not in layer_file(whole, "model.ptc")


def test_every_build_gives_the_same_file(build):
    model = Reader(width=200)  # No other test may hold this layer, since it is replaced.
    first = layer_file(build(model)[0], "model.ptc")
    again, said = build(model, rebuild=True)
    assert "Converting" in said
    assert layer_file(again, "model.ptc") == first


def test_the_layers_to_blame_stay_in_float(workshop, build):
    package, said = build(model := Reader(lopsided=[1, 3]))
    assert "int16 will not do in every layer. The int16 function does not answer as" in said
    assert re.search(r"2 of 5 layers stay in float, .*: \S*[13]/\w+, \S*[13]/\w+\.", said)
    assert_serves(workshop, package, model, "int16")


def test_failing_that_the_model_stays_in_float_and_that_is_remembered(workshop, build):
    package, said = build(model := Reader(lopsided=range(4)))
    assert "The error comes from most of the model's layers." in said
    assert_serves(workshop, package, model, "none")

    again, said = build(model)
    assert "So the weights stay in float" in said
    assert " on this machine" not in said
    assert again.layer.key == package.layer.key


def test_written_out_a_failure_stops_the_build(build):
    with pytest.raises(BuildError, match=r"int16 function .* \(limit 0.005\).* `quantize: none`"):
        build(Reader(lopsided=range(4)), "quantize: int16")


def test_a_small_model_stays_in_float_unless_it_is_asked(workshop, build):
    package, said = build(model := Reader(width=16))
    assert "too few of them would gain by 16 bits" in said
    assert "(limit 0.001)" in said
    assert_serves(workshop, package, model, "none")
    assert_serves(workshop, build(model, "quantize: int16")[0], model, "int16")


@pytest.mark.parametrize(
    ("keys", "precision"),
    [
        ({"handler": "image_classifier", "engine": "onnxruntime"}, "int16"),
        ({"handler": "object_detector", "engine": "auto"}, "int16"),
        ({"handler": "image_classifier", "engine": "onnxruntime", "quantize": "none"}, "none"),
        ({"handler": "image_classifier"}, "none"),
        ({"handler": "image_classifier", "quantize": "none"}, "none"),
        ({"handler": "table_regressor", "input": {"columns": ["a"]}, "engine": "auto"}, "none"),
        ({"input": {"type": "image"}, "return": {"output": {}}, "engine": "auto"}, "none"),
    ],
)
def test_where_it_is_the_default(keys, precision):
    spec = resolve(load_settings(keys))
    assert spec.quantize == precision
    assert not spec.fallback or spec.fallback.quantize == "none"


def test_libtorch_refuses_it():
    with pytest.raises(SettingsError, match="Only ONNX Runtime runs int16"):
        resolve(load_settings({"handler": "image_classifier", "quantize": "int16"}))
