"""The text models of model_build/, from their settings files to answers, against transformers."""

import zipfile
from pathlib import Path

import pytest
import torch

from torchcdk.settings.hub_address import HubAddress

pytestmark = pytest.mark.slow

MODELS = Path(__file__).parents[4] / "model_build"
ZIP_LIMIT = 262_144_000
TEXTS = [
    "I loved every minute of it.",
    "What a waste of an evening.",
    "Superb!",
    "The crème brûlée was burnt and the waiter was RUDE 😡",
    "Tokyo (東京) is a wonderful city; we'll be back.",
    "It broke on the second day, and the refund never came. " * 60,
]


def unzipped_bytes(package):
    total = 0
    for path in (package.function.path, package.layer.path):
        with zipfile.ZipFile(path) as archive:
            total += sum(member.file_size for member in archive.infolist())
    return total


def replies(workshop, package):
    with workshop.start(package) as function:
        return [function.invoke({"data": text}).json() for text in TEXTS]


def test_distilbert(workshop):
    from transformers import pipeline

    package = workshop.build_file(MODELS / "distilbert/torchlambda.yaml")
    assert unzipped_bytes(package) <= 0.65 * ZIP_LIMIT
    hub = HubAddress.parse(package.spec.remote_source)
    classify = pipeline("text-classification", hub.name, revision=hub.revision)
    expected = classify(TEXTS, top_k=None, truncation=True)
    for reply, classes in zip(replies(workshop, package), expected, strict=True):
        assert [(found["label"], found["probability"]) for found in reply["classes"]] == [
            (wanted["label"], pytest.approx(wanted["score"], abs=0.005)) for wanted in classes
        ]


def test_minilm(workshop):
    from transformers import AutoModel, AutoTokenizer

    package = workshop.build_file(MODELS / "minilm/torchlambda.yaml")
    assert unzipped_bytes(package) < ZIP_LIMIT
    hub = HubAddress.parse(package.spec.remote_source)
    tokenizer = AutoTokenizer.from_pretrained(hub.name, revision=hub.revision)
    model = AutoModel.from_pretrained(hub.name, revision=hub.revision)
    for text, reply in zip(TEXTS, replies(workshop, package), strict=True):
        inputs = tokenizer(text, truncation=True, max_length=256, return_tensors="pt")
        mean = model(**inputs).last_hidden_state[0].mean(0)
        expected = torch.nn.functional.normalize(mean, dim=0).tolist()
        assert reply["embedding"] == pytest.approx(expected, abs=3e-4)
