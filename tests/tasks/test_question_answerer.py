import json
import math

import pytest
import torch
from tokenizers import processors
from torch import nn

from tests.tasks.text_models import WORDS, Classifier, text_settings, tokenizer
from torchcdk.errors import BuildError


class Pointing(nn.Module):
    """An answer starts at "good" and ends at "film", in the second text alone."""

    def __init__(self):
        super().__init__()
        self.register_buffer("starts", 9.0 * (torch.arange(len(WORDS)) == WORDS.index("good")))
        self.register_buffer("ends", 7.0 * (torch.arange(len(WORDS)) == WORDS.index("film")))

    def forward(self, input_ids, attention_mask, token_type_ids):
        tilt = torch.arange(input_ids.size(1)) * 1e-6
        return self.starts[input_ids] * token_type_ids + tilt, self.ends[input_ids] * token_type_ids


def test_an_answer_is_found_anywhere_in_a_long_text(bench):
    checked = bench.checked(text_settings(bench, "question_answerer"), Pointing())
    contexts = ["🙂 thé Good a films.", "a bad " * 700 + "good the film" + " a" * 300]
    short, long, wrapped, empty, endless = checked.ask(
        *({"question": "good film", "context": context} for context in contexts),
        {"inputs": {"question": "good film", "context": contexts[0]}},
        {"question": "a", "context": " "},
        {"question": "a " * 300, "context": contexts[1]},
    )
    # Seven tokens of the context and the first of the row share each softmax.
    score = math.prod(math.exp(peak) / (math.exp(peak) + 7) for peak in (9, 7))
    assert short == wrapped
    assert short == {
        "answer": "Good a films",
        "score": pytest.approx(score, 1e-5),
        "start": 6,
        "end": 18,
    }
    assert long["answer"] == contexts[1][long["start"] : long["end"]] == "good the film"
    assert "no words" in empty["errorMessage"]
    assert "too long to share a window of 384" in endless["errorMessage"]


def test_the_check_agrees_on_a_later_window_of_a_templates_pair(bench):
    text = text_settings(bench, "question_answerer", examples="long.json")
    words = tokenizer()
    words.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]",
        pair="[CLS] $A [SEP] $B:1 [SEP]:1",
        special_tokens=[("[CLS]", 1), ("[SEP]", 2)],
    )
    words.save(str(bench.folder / "tokenizer.json"))
    request = {"question": "a", "context": "a bad " * 400 + "good film"}
    bench.write("long.json", json.dumps(request))
    assert bench.checked(text, Pointing()).ask(request)["answer"] == "good film"


def test_an_answer_is_at_most_fifteen_tokens(bench):
    checked = bench.checked(text_settings(bench, "question_answerer"), Pointing())
    fits, past = checked.ask(
        *({"question": "a", "context": f"good {'a ' * n}film"} for n in (13, 14))
    )
    assert fits["answer"].endswith("film")
    assert past["answer"].startswith("good")
    assert not past["answer"].endswith("film")


def test_a_model_with_one_output_is_refused(bench):
    with pytest.raises(BuildError, match="start score and end score"):
        bench.build(text_settings(bench, "question_answerer"), Classifier())


class Backwards(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = Pointing()

    def forward(self, input_ids, attention_mask, token_type_ids):
        starts, ends = self.inner(input_ids, attention_mask, token_type_ids)
        return {"end_logits": ends, "start_logits": starts}


def test_starts_and_ends_go_by_their_names(bench):
    checked = bench.checked(text_settings(bench, "question_answerer"), Backwards())
    assert checked.ask({"question": "a", "context": "a good film ."})["answer"] == "good film"


def test_too_short_a_window_names_its_key(bench):
    with pytest.raises(BuildError, match="Raise `max_length`"):
        bench.build(text_settings(bench, "question_answerer", max_length=8), Pointing())


class Untyped(nn.Module):
    def __init__(self):
        super().__init__()
        self.token_type_embeddings = nn.Embedding(2, 1)

    def forward(self, input_ids, attention_mask):
        scores = input_ids + self.token_type_embeddings(torch.zeros_like(input_ids))[..., 0]
        return scores, -scores


def test_a_bert_that_was_saved_without_its_token_types_is_doubted(bench):
    layer = bench.build(text_settings(bench, "question_answerer"), Untyped())
    assert "cannot tell the two texts of a pair apart" in layer.doubts["token_types"]
