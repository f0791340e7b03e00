import pytest
import torch
from torch import nn

from tests.support.layers import onnx_file
from tests.tasks.text_models import Classifier, encoded, text_settings

NAMES = ["input_ids", "attention_mask", "token_type_ids"]
SHORT, LONG = "a good film", "the bad films " * 70


def assert_classes(reply, logits):
    found = {one["index"]: one["probability"] for one in reply["classes"]}
    assert found == pytest.approx(dict(enumerate(logits.softmax(1)[0].tolist())), abs=1e-5)


class Reordered(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = Classifier()

    def forward(
        self,
        input_ids,
        position_ids: torch.Tensor | None = None,
        token_type_ids: torch.Tensor | None = None,
        attention_mask: torch.Tensor | None = None,
    ):
        assert position_ids is None
        assert token_type_ids is not None
        assert attention_mask is not None
        return self.inner(input_ids, attention_mask, token_type_ids)


@pytest.mark.parametrize("engine", ["libtorch", "onnxruntime"])
def test_a_script_gets_each_part_of_a_text_by_name(bench, engine):
    checked = bench.checked(text_settings(bench, "text_classifier", engine=engine), Reordered())
    assert_classes(checked.ask({"data": SHORT}), Classifier()(*encoded(SHORT)))


@pytest.mark.parametrize("length", [None, 16])
def test_a_graph_gets_its_own_integer_type_and_length(bench, length):
    inputs = tuple(torch.ones(1, 16, dtype=torch.int32) for _ in NAMES)
    file = onnx_file(bench, Classifier(), inputs, NAMES, [] if length else [1])
    checked = bench.checked(text_settings(bench, "text_classifier"), file)
    for text, reply in zip(
        (SHORT, LONG), checked.ask({"data": SHORT}, {"data": LONG}), strict=True
    ):
        assert_classes(reply, Classifier()(*encoded(text, most=length or 512)))


class Rigid(Classifier):
    def forward(self, input_ids, attention_mask, token_type_ids):
        return self.encoder(input_ids.view(-1, 24), attention_mask, token_type_ids)[:, 0]


class InBlocks(Classifier):
    def forward(self, input_ids, attention_mask, token_type_ids):
        ids = input_ids.view(input_ids.size(0), -1, 16).flatten(1)
        return self.encoder(ids, attention_mask, token_type_ids)[:, 0]


class Pooled(Classifier):
    def forward(self, input_ids, attention_mask, token_type_ids):
        states = self.encoder(input_ids, attention_mask, token_type_ids)
        pooled = nn.functional.max_pool1d(states.transpose(1, 2), 2)
        return states[:, 0] + (pooled @ torch.zeros(32))


@pytest.mark.parametrize(
    ("model", "most", "said"),
    [
        (Classifier(positions=100), 100, "cut to 100 tokens"),
        (Rigid(), 24, "exactly 24 tokens"),
        (InBlocks(positions=100), 96, "exactly 96 tokens"),
        (Pooled(), 64, "exactly 64 tokens"),
    ],
)
def test_a_length_that_the_model_does_not_declare_is_found(bench, model, most, said):
    checked = bench.checked(text_settings(bench, "text_classifier"), model)
    assert said in checked.text
    for text, reply in zip(
        (SHORT, LONG), checked.ask({"data": SHORT}, {"data": LONG}), strict=True
    ):
        assert_classes(
            reply, Classifier(positions=len(model.encoder.places.weight))(*encoded(text, most=most))
        )


def test_a_max_length_that_the_model_cannot_take_warns(bench):
    text = text_settings(bench, "text_classifier", max_length=200)
    assert (
        "takes only 100 tokens" in bench.build(text, Classifier(positions=100)).report.warnings[0]
    )


def test_a_pair_has_its_token_types_and_a_cut_text_says_so(bench):
    checked = bench.checked(text_settings(bench, "text_classifier"), Classifier(positions=100))
    pair, cut, raw, wrong = checked.ask(
        {"data": SHORT, "pair": "bad"},
        {"inputs": LONG, "pair": SHORT},
        {"data": SHORT, "parameters": {"top_k": 1, "raw_scores": True}},
        {"data": SHORT, "pair": 7},
    )
    model = Classifier(positions=100)
    assert_classes(pair, model(*encoded(SHORT, "bad")))
    assert_classes(cut, model(*encoded(LONG, SHORT, most=100)))
    assert ("truncated" in pair, cut["truncated"]) == (False, True)
    [best] = raw["classes"]
    assert best["probability"] == pytest.approx(float(model(*encoded(SHORT)).max()), abs=1e-5)
    assert '"pair": Got a number' in wrong["errorMessage"]
    assert not checked.warnings


def test_an_example_may_have_parameters(bench):
    bench.write("one.json", '{"data": "a good film", "parameters": {"top_k": 1}}')
    text = text_settings(bench, "text_classifier", examples="one.json")
    assert_classes(
        bench.checked(text, Classifier()).ask({"data": SHORT}), Classifier()(*encoded(SHORT))
    )
