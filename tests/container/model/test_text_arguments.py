"""A text model gets each argument as it means it, and answers with its finished output."""

import pytest
import torch
from torch import nn

from tests.support.layers import onnx_file
from tests.tasks.text_models import WORDS, Encoder, encoded, text_settings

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


class Placed(Summing):
    def forward(self, input_ids, attention_mask, position_ids):
        return self.total(input_ids, attention_mask * (position_ids + 1))


@pytest.mark.parametrize("model", [MarksPadding(), MarksTokens(), TakesFlags(), Placed()])
def test_every_token_counts_alone_and_in_a_padded_batch(bench, model):
    checked = bench.checked(text_settings(bench, "text_embedder"), model)
    replies = checked.ask({"instances": TEXTS})["predictions"]
    for text, reply in zip(TEXTS, replies, strict=True):
        ids, counts, _ = encoded(text)
        total = model.total(ids, counts.cumsum(1) if isinstance(model, Placed) else counts)[0]
        assert reply["embedding"] == pytest.approx((total / total.norm()).tolist(), abs=1e-5)
    assert checked.layer.manifest["padding"]
    assert not checked.warnings
    assert (checked.layer.manifest["version"] == 3) == isinstance(model, Placed)


class Leaking(Summing):
    def forward(self, ids, padding_mask):
        return self.total(ids, padding_mask + 0.5).tanh()


def test_a_padding_mask_whose_meaning_cannot_be_seen_is_a_doubt(bench):
    layer = bench.build(text_settings(bench, "text_embedder"), Leaking())
    assert list(layer.doubts) == ["padding_mask"]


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
