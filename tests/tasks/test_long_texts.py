"""Texts that are too long for a model with the user's own `return`."""

import json

import pytest
import torch

from tests.lambda_src.limits.service import http_event
from tests.tasks.text_models import tokenizer

SETTINGS = """
engine: onnxruntime
tokenizer: tokenizer.json
max_length: 6
input: {type: text}
"""
LONG = "good " * 9 + "a bad film"


class Ids(torch.nn.Module):
    def forward(self, input_ids):
        return input_ids + 0


def ids_of(text, side="right"):
    words = tokenizer()
    words.enable_truncation(6, direction=side)
    return words.encode(text).ids


def checked(bench, more):
    tokenizer().save(str(bench.folder / "tokenizer.json"))
    return bench.checked(SETTINGS + more, Ids())


def test_the_settings_choose_the_end_and_allow_a_cut_in_csv(bench):
    more = "return: [{name: ids}]\ntruncation_side: left\ntruncate: true\nprompts: {query: 'the '}"
    function = checked(bench, more)
    as_csv = json.loads(http_event({"data": LONG}))
    as_csv["headers"]["accept"] = "text/csv"
    as_csv["requestContext"]["authorizer"] = {"iam": {"userArn": "someone"}}
    batch, other_end, forbidden, prompted, csv = function.ask(
        {"instances": [LONG, "bad"] * 40},
        {"data": LONG, "truncation_direction": "right"},
        {"data": LONG, "truncate": False},
        {"data": "film", "prompt_name": "query"},
        as_csv,
    )
    pair = [{"ids": ids_of(LONG, "left"), "truncated": True}, {"ids": ids_of("bad")}]
    assert batch["predictions"] == pair * 40
    assert other_end == {"ids": ids_of(LONG), "truncated": True}
    assert "forbids cutting" in forbidden["errorMessage"]
    assert prompted == {"ids": ids_of("the film")}
    assert csv["body"] == ",".join(map(str, ids_of(LONG, "left"))) + "\n"
    assert csv["headers"]["X-Truncated"] == "1"
    assert not function.warnings + tuple(function.doubts)


@pytest.mark.slow
def test_a_field_of_the_users_named_truncated_leaves_no_place_to_say_it(bench):
    function = checked(bench, "return: [{name: truncated}]")
    refused, allowed = function.ask({"data": LONG}, {"data": LONG, "truncate": True})
    assert "no place to say" in refused["errorMessage"]
    assert allowed == {"truncated": ids_of(LONG)}
    assert not function.warnings + tuple(function.doubts)
