"""Photos and text, as curl and TorchServe's users send them."""

import csv
import io
import json

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers

from tests.lambda_src.events.http.service import (
    LABELS,
    Service,
    curl,
    error_of,
    photo_and_probabilities,
)


@pytest.fixture(scope="module")
def photos(workshop, photo_package):
    with Service.running(lambda: workshop.start(photo_package)) as service:
        yield service


@pytest.mark.parametrize(
    "way",
    [
        ["--data-binary", "@{}"],
        ["--data-binary", "@{}", "-H", "Content-Type: image/png"],
        ["--data-binary", "@{}", "-H", "Transfer-Encoding: chunked"],
        ["-X", "POST", "-T", "{}"],
        ["-F", "data=@{}", "-F", "note=hello"],
    ],
    ids=" ".join,
)
def test_a_photo_from_curl(photos, photo_model, tmp_path, way):
    photo, expected = photo_and_probabilities(photo_model)
    file = tmp_path / "photo.png"
    file.write_bytes(photo)
    reply = json.loads(curl(*(word.format(file) for word in way), f"{photos.url}/invocations"))
    assert [scored["index"] for scored in reply["classes"]] == np.argsort(-expected).tolist()
    for scored in reply["classes"]:
        assert scored["probability"] == pytest.approx(expected[scored["index"]], abs=1e-4)


def test_torchserves_reply_keeps_both_classes_of_one_name(photos, photo_model):
    photo, expected = photo_and_probabilities(photo_model)
    reply = photos.post(photo, "image/png", "/predictions/any").json()
    assert list(reply.values()) == pytest.approx(sorted(expected, reverse=True), abs=1e-4)
    assert set(reply) == {*LABELS, "crane (3)" if expected[0] > expected[3] else "crane (0)"}


def test_classes_as_csv_and_npy(photos, photo_model):
    photo, _ = photo_and_probabilities(photo_model)
    classes = photos.post(photo, "image/png").json()["classes"]
    records = np.load(io.BytesIO(photos.post(photo, "", accept="application/x-npy").content))
    assert records.tolist() == [
        (scored["index"], scored["label"], np.float32(scored["probability"])) for scored in classes
    ]
    rows = csv.DictReader(io.StringIO(photos.post(photo, "", accept="text/csv").text))
    assert [(row["label"], float(row["probability"])) for row in rows] == [
        (scored["label"].replace("=", "'="), scored["probability"]) for scored in classes
    ]


def test_what_is_no_photo_is_refused(photos):
    assert error_of(photos.post(b"hello", "image/jpeg")).startswith("400 InvalidInput")
    assert "Send an image file" in error_of(photos.post(b"1,2", "text/csv"))
    assert "explain: true" in error_of(photos.post(b"x", "image/png", "/explanations/any"))


class Bag(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(5, 2)

    def forward(self, ids, mask):
        return (self.table(ids) * mask.unsqueeze(-1)).sum(1)


def test_text_in_every_wrapping(workshop):
    torch.manual_seed(0)
    model = Bag().eval()
    words = {"[UNK]": 0, "good": 1, "café": 2, "bad": 3, ",": 4}
    tokenizer = Tokenizer(models.WordPiece(words, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    package = workshop.build(
        "handler: text_classifier\ntokenizer: tokenizer.json\n",
        model,
        {"tokenizer.json": tokenizer.to_str()},
    )
    best = model(torch.tensor([[1, 4, 2]]), torch.ones(1, 3)).softmax(1).max().item()
    with Service.running(lambda: workshop.start(package)) as service:
        replies = [
            service.post("good, café", "text/plain").json(),
            service.post("good, café".encode("utf-16"), "text/plain").json(),
            service.client.post("/", data={"data": "good, café"}).json(),
            json.loads(curl("-d", "good, café", service.url)),
            *service.post('id,text\n7,"good, café"\n', "text/csv").json()["predictions"],
        ]
    assert [reply["classes"][0]["probability"] for reply in replies] == pytest.approx([best] * 5)
