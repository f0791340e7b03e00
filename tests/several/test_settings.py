"""`models` in a settings file, and in a stack."""

import json
import re
import shlex

import pytest
from aws_cdk import Stack, Stage
from aws_cdk.assertions import Template

from torchcdk import BucketInference, BulkInference, QueueInference, TorchFunction
from torchcdk.constructs.smoke_test import SmokeTest
from torchcdk.errors import SettingsError, TorchCdkError
from torchcdk.settings import load_function_settings, load_settings
from torchcdk.testing import offline_app

PHOTOS = "{handler: image_classifier, source: a.pt}"
HUB = "{source: hf://owner/name@" + "0" * 40 + "}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("models:", r":1: models: List the models"),
        ("models: [a.yaml]", r":1: models: Expected keys with values"),
        (f"models:\n  a: {PHOTOS}\ntop_k: 3", r":3: top_k: .* Move it to that entry"),
        (f"models:\n  a/b: {PHOTOS}", r":2: models.a/b: A model's name has"),
        (f"models:\n  a: {PHOTOS}\n  A: {PHOTOS}", r":3: models.A: .* only in letter case"),
        ("models:\n  a:\n    source: a.pt\n    handlr: x", r":4: models.a.handlr: .* `handler`\?"),
        ("models:\n  a:\n    models: {b: b.yaml}", r":3: models.a.models: .* one model"),
        ("models:\n  a: settings.yaml", r":1: models: .* one model"),
        ("models:\n  a: absent.yaml", r":2: models.a: .*absent.yaml"),
        ("models:\n  a: hf://owner/name", r":2: models.a: .*`\{source: hf://owner/name\}`"),
        ("models:\n  a: {engine: libtorch}\n  b: {source: b.onnx}", r":3: .* on one engine"),
        ("engine: onnxruntime\nmodels:\n  a: {engine: libtorch}", r":3: .* on one engine"),
    ],
)
def test_a_mistake_is_named_with_its_line(workshop, text, message):
    with pytest.raises(SettingsError, match=message):
        load_function_settings(workshop.settings(text))


@pytest.mark.parametrize(
    ("first", "second", "engine"),
    [
        (PHOTOS, PHOTOS, "libtorch"),
        (PHOTOS, HUB, "auto"),
        (PHOTOS, "{source: b.onnx}", "auto"),
        (PHOTOS, "{engine: onnxruntime}", "onnxruntime"),
        (HUB, "{engine: libtorch}", "libtorch"),
    ],
)
def test_they_agree_on_an_engine(workshop, first, second, engine):
    models = load_function_settings(
        workshop.settings(f"models: {{a: {first}, b: {second}}}")
    ).models
    assert [(one.keys.name, one.engine) for one in models] == [("a", engine), ("b", engine)]


def test_a_command_for_one_model_says_so(listed_settings):
    with pytest.raises(SettingsError, match="settings of one model are needed"):
        load_settings(listed_settings)
    with pytest.raises(SettingsError, match="own `source`"):
        load_function_settings(listed_settings, source="a.pt")


@pytest.fixture
def function(listed_settings):
    stack = Stack(Stage(offline_app(), "Stage"), "Test")
    return TorchFunction(stack, "Model", settings=listed_settings, s3_client=True)


def test_front_doors_take_a_model(function):
    stack = Stack.of(function)
    QueueInference(stack, "Any", function=function)
    QueueInference(stack, "Queue", function=function, model="embed")
    BucketInference(stack, "Bucket", function=function, model="rows")
    BulkInference(stack, "Bulk", function=function, model="cars")
    template = Template.from_stack(stack)
    template.resource_count_is("AWS::Lambda::LayerVersion", 1)

    def named_in(kind):
        text = json.dumps(template.find_resources(kind)).replace("\\", "")
        return re.findall(r'"model": ?"(\w+)"', text)

    assert named_in("AWS::Lambda::Function") == ["embed", "rows", "cars"]
    assert named_in("AWS::StepFunctions::StateMachine") == ["cars"]


@pytest.mark.parametrize(
    ("door", "model"), [(BucketInference, None), (BulkInference, None), (QueueInference, "embd")]
)
def test_a_door_that_reaches_no_model_is_refused(function, door, model):
    with pytest.raises(TorchCdkError, match=r"Door: `model` .* embed, rerank, rows, cars"):
        door(Stack.of(function), "Door", function=function, model=model)


def test_a_pipelines_smoke_test_names_no_folder_of_this_machine(listed_settings, monkeypatch):
    monkeypatch.chdir(folder := listed_settings.parent)
    models = {"a": folder / "rerank/settings.yaml"}
    models["b"] = {"handler": "image_classifier", "source": folder / "rows.pt"}
    stage = Stage(offline_app(), "Stage")
    function = TorchFunction(Stack(stage, "Test"), "Model", settings={"models": models})
    _, _, keys, record = shlex.split(SmokeTest(function, stage).record_command())
    assert record.startswith("--record=")
    assert json.loads(keys)["models"] == {
        "a": "rerank/settings.yaml",
        "b": {"handler": "image_classifier", "source": "rows.pt"},
    }
