"""A text model gets each argument as it means it, and answers with its finished output."""

import pytest
import torch
from torch import nn

from tests.support.layers import onnx_file
from tests.tasks.text_models import WORDS, Encoder, encoded, text_settings
from torchcdk.builder.study.finished_outputs import finished_output
from torchcdk.spec import Output

TEXTS = ("a good film", "the bad films . a film")


class Summing(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.words = nn.Embedding(len(WORDS), 8).requires_grad_(False)

    def total(self, ids, counts):
        return (self.words(ids) * counts.unsqueeze(2)).sum(1)


class MarksPadding(Summing):
    def forward(self, ids, padding_mask):
        return self.total(ids, padding_mask == 0)


class MarksTokens(Summing):
    def forward(self, ids, padding_mask):
        return self.total(ids, padding_mask != 0)


class TakesFlags(Summing):
    def forward(self, ids, mask):
        return self.words(ids).masked_fill(mask.unsqueeze(2), 0.0).sum(1)


class Misnamed(Summing):
    def forward(self, ids, attention_mask):
        return self.total(ids, attention_mask == 0)


class Placed(Summing):
    def forward(self, input_ids, attention_mask, position_ids):
        return self.total(input_ids, attention_mask * (position_ids + 1))


@pytest.mark.parametrize(
    "model", [MarksPadding(), MarksTokens(), TakesFlags(), Misnamed(), Placed()]
)
def test_every_token_counts_alone_and_in_a_padded_batch(bench, model):
    checked = bench.checked(text_settings(bench, "text_embedder"), model)
    replies = checked.ask({"instances": TEXTS})["predictions"]
    for text, reply in zip(TEXTS, replies, strict=True):
        ids, counts, _ = encoded(text)
        total = model.total(ids, counts.cumsum(1) if isinstance(model, Placed) else counts)[0]
        assert reply["embedding"] == pytest.approx((total / total.norm()).tolist(), abs=1e-5)
    assert checked.layer.manifest["padding"]
    assert not checked.warnings
    assert checked.layer.manifest["version"] == 2 + isinstance(model, Placed)


class Leaking(Summing):
    def forward(self, ids, padding_mask):
        return self.total(ids, padding_mask + 0.5).tanh()


class Shifted(Summing):
    def forward(self, ids, case):
        return self.total(ids, case + 0.5).tanh()


class Weighted(Summing):
    def forward(self, ids, mask, ranks):
        return self.total(ids, mask * (ranks + 1))


class Unnamed(Encoder):
    def forward(self, x, y, z):
        return super().forward(x, y, z)


@pytest.mark.parametrize(
    ("model", "doubts"),
    [
        (Leaking(), ["padding_mask"]),
        (Shifted(), ["text_argument"]),
        (Weighted(), ["text_argument"]),
        (Unnamed(), []),
    ],
)
def test_an_argument_whose_meaning_cannot_be_seen_is_a_doubt(bench, model, doubts):
    traced = torch.jit.trace(model.eval(), tuple(encoded(TEXTS[1]))) if not doubts else model
    assert list(bench.build(text_settings(bench, "text_embedder"), traced).doubts) == doubts


@pytest.mark.parametrize(
    ("form", "ranks", "chosen"),
    [
        ("classes", {"pooled_output": 2, "logits": 2}, "logits"),
        ("classes", {"features": 2, "scores": 2, "logits": 2}, "logits"),
        ("classes", {"sentiment": 2, "logits": 2}, None),
        ("embedding", {"last_hidden_state": 3, "embedding": 2}, "embedding"),
        ("embedding", {"last_hidden_state": 3, "pooler_output": 2}, None),
        ("embedding", {"last_hidden_state": 3, "word_embeddings": 3}, None),
    ],
)
def test_a_step_on_the_way_gives_place_to_the_finished_output(form, ranks, chosen):
    outputs = {name: torch.zeros([1] * rank) for name, rank in ranks.items()}
    assert finished_output(Output(name=form, form=form), outputs) == chosen


class Finishing(Encoder):
    def forward(self, input_ids, attention_mask, token_type_ids):
        states = super().forward(input_ids, attention_mask, token_type_ids)
        return states, states[:, 0].tanh()


def test_an_embedding_is_the_graphs_finished_one(bench):
    names = ["input_ids", "attention_mask", "token_type_ids"]
    outputs = ["token_embeddings", "sentence_embedding"]
    file = onnx_file(bench, Finishing(), tuple(encoded(TEXTS[1])), names, [1], outputs=outputs)
    reply = bench.checked(text_settings(bench, "text_embedder"), file).ask({"data": TEXTS[0]})
    finished = Finishing()(*encoded(TEXTS[0]))[1][0]
    assert reply["embedding"] == pytest.approx((finished / finished.norm()).tolist(), abs=1e-5)


class Untyped(Summing):
    def __init__(self):
        super().__init__()
        self.token_type_embeddings = nn.Embedding(2, 8)

    def forward(self, input_ids, attention_mask):
        kinds = self.token_type_embeddings(torch.zeros_like(input_ids))
        return self.total(input_ids, attention_mask) + kinds[:, 0]


def test_a_classifier_that_lost_its_token_types_refuses_only_pairs(bench):
    checked = bench.checked(text_settings(bench, "text_classifier"), Untyped())
    alone, pair = checked.ask({"data": TEXTS[0]}, {"data": TEXTS[0], "pair": TEXTS[1]})
    assert "classes" in alone
    assert "cannot tell two texts apart" in pair["errorMessage"]
    assert not checked.warnings
