"""`text_classifier` and `text_embedder` against PyTorch, on both engines."""

import pytest
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
from torch import nn

from tests.lambda_src.inputs.text.random_text import PROSE

MAX_LENGTH = 24
LABELS = ["cold", "mild", "très chaud"]
TEXTS = ["Crème brûlée!", "", "The quick fox", "the brown fox", "東京 👩‍👩‍👧", " ".join(PROSE)]

pytestmark = pytest.mark.parametrize("engine", ["libtorch", "onnxruntime"])


class Encoder(nn.Module):
    """Each token's state depends on its place and on every other token that is not masked."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.tokens = nn.Embedding(500, 8)
        self.places = nn.Embedding(MAX_LENGTH, 8)

    def forward(self, ids, mask):
        states = self.tokens(ids) + self.places(mask.cumsum(1) - 1)
        scores = states @ states.transpose(1, 2) / 8 - 1e4 * (1 - mask).unsqueeze(1)
        return states + scores.softmax(2) @ states


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = Encoder()
        self.head = nn.Linear(8, len(LABELS))

    def forward(self, ids, mask):
        return self.head(self.encoder(ids, mask)[:, 0])


@pytest.fixture(scope="module")
def tokenizer():
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    special = ["[UNK]", "[CLS]", "[SEP]"]
    trainer = trainers.WordPieceTrainer(vocab_size=500, special_tokens=special, show_progress=False)
    tokenizer.train_from_iterator(PROSE, trainer)
    tokenizer.enable_truncation(MAX_LENGTH)
    return tokenizer


@pytest.fixture
def answers(workshop, tokenizer, engine):
    """Pairs each text's reply, alone and in a batch, with the model's own output."""

    def answers(settings, model):
        settings += f"\nengine: {engine}\ntokenizer: tokenizer.json\nmax_length: {MAX_LENGTH}\n"
        files = {"tokenizer.json": tokenizer.to_str(), "labels.txt": "\n".join(LABELS)}
        with workshop.start(workshop.build(settings, model, files)) as function:
            replies = [function.invoke({"data": text}).json() for text in TEXTS]
            replies += function.invoke({"instances": TEXTS}).json()["predictions"]
        inputs = [torch.tensor([tokenizer.encode(text).ids]) for text in TEXTS]
        outputs = [model(ids, torch.ones_like(ids))[0].detach() for ids in inputs]
        return zip(replies, outputs * 2, strict=True)

    return answers


def test_classifier(answers):
    for reply, logits in answers("handler: text_classifier\nlabels: labels.txt", Classifier()):
        probabilities, order = logits.softmax(0).sort(descending=True)
        assert reply["classes"] == [
            {"index": index, "label": LABELS[index], "probability": pytest.approx(value, abs=1e-5)}
            for index, value in zip(order.tolist(), probabilities.tolist(), strict=True)
        ]


@pytest.mark.parametrize("pooling", ["", "pooling: cls"], ids=["mean", "cls"])
def test_embedder(answers, pooling):
    for reply, states in answers(f"handler: text_embedder\n{pooling}", Encoder()):
        pooled = states[0] if pooling else states.mean(0)
        assert reply["embedding"] == pytest.approx((pooled / pooled.norm()).tolist(), abs=1e-5)
