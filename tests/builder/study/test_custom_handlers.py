"""One layer serves a hand-edited handler, with `fit_to_model` on or off."""

import pytest
import torch
from torch import nn

from tests.support.layers import settings
from tests.support.workshop import BUILDER, told
from tests.tasks.text_models import Classifier, encoded, tokenizer
from torchcdk.bundling import build_sources
from torchcdk.doubts import Doubted
from torchcdk.errors import BuildError

SWAPPED = """
input: [{name: weight, type: float, shape: [1, 2]}, {name: price, type: float, shape: [1, 2]}]
return: {output: {}}
"""
EITHER_KIND = """
#include <cstdlib>

#include "inputs/text/decoder.h"
#include "torchcdk.h"

using namespace torchcdk;

int main() {
  return run([] {
    Spec spec = read_plan({.engines = {{"onnxruntime", onnxruntime_engine}},
                           .decoders = {{"text", planned_text_decoder}}});
    spec.options.fit_to_model = std::getenv("IN_ORDER") == nullptr;
    return std::make_unique<Handler>(std::move(spec));
  });
}
"""
SKIPPING = """
import torch

class Net(torch.nn.Linear):
    def __init__(self):
        super().__init__(1, 1)

    def forward(self, price, tax=0, weight=0, **more):
        return price + tax - weight
"""


class Difference(nn.Module):
    def forward(self, price, weight):
        return price - weight


class Taxed(nn.Module):
    """Its rows affect each other only through an argument that the settings do not name."""

    def forward(self, price, tax: torch.Tensor | None = None, weight: torch.Tensor | None = None):
        if tax is not None:
            price = price + tax.sum()
        return price if weight is None else price - weight


@pytest.fixture
def handler_dir(bench):
    (bench.folder / "handler").mkdir()
    return bench.write("handler/main.cpp", EITHER_KIND).parent


def test_one_kind_goes_by_name_and_the_other_in_order(workshop, handler_dir):
    text, request = f"{SWAPPED}engine: onnxruntime", {"price": [10, 20], "weight": [1, 2]}
    package = workshop.build(text, Difference(), handler_dir=handler_dir)
    assert "only with `fit_to_model` on" in told(package)
    for env, output in (({}, [9, 18]), ({"IN_ORDER": "1"}, [-9, -18])):
        with workshop.start(package, env) as function:
            replies = function.invoke({"instances": [request] * 2}).json()["predictions"]
        assert replies == [{"output": output}] * 2


def test_only_a_handler_that_goes_in_order_is_doubted(workshop, handler_dir):
    main = handler_dir / "main.cpp"
    main.write_text(EITHER_KIND.replace('std::getenv("IN_ORDER") == nullptr', "false"))
    with pytest.raises(Doubted, match=r"accept: \[argument_order\]"):
        workshop.build(f"{SWAPPED}engine: onnxruntime", Difference(), handler_dir=handler_dir)
    text = settings("[1, 2]", reply="[{form: classes}]", engine="onnxruntime")
    with pytest.raises(Doubted, match=r"accept: \[second_activation\]"):
        workshop.build(text, nn.Softmax(1), handler_dir=handler_dir)


def test_a_handler_that_reads_a_plan_is_not_built_without_one(handler_dir):
    with pytest.raises(BuildError, match=r"has no assets/plan\.json"):
        build_sources(handler_dir, BUILDER)


class Typed(Classifier):
    def forward(self, input_ids, attention_mask, token_type_ids: torch.Tensor | None = None):
        if token_type_ids is None:
            token_type_ids = torch.zeros_like(input_ids)
        return self.encoder(input_ids, attention_mask, token_type_ids)[:, 0]


def test_a_graph_gets_the_token_types_that_were_optional(workshop, handler_dir):
    text = "input: {type: text}\nreturn: {output: {}}\ntokenizer: words.json\nengine: onnxruntime"
    files = {"words.json": tokenizer().to_str()}
    package = workshop.build(text, Typed(), files, handler_dir=handler_dir)
    with workshop.start(package, {"IN_ORDER": "1"}) as function:
        reply = function.invoke({"data": "a good film"}).json()
    expected = Typed()(*encoded("a good film")[:2])[0]
    assert reply == {"output": pytest.approx(expected.tolist(), abs=1e-5)}


def test_rows_share_a_pass_only_if_both_kinds_give_the_same_arguments(bench):
    assert bench.build(SWAPPED, Taxed()).manifest["rows_independent"]
    assert not bench.build(SWAPPED, Taxed(), custom_handler=True).manifest["rows_independent"]
    plain = bench.build(settings("[1, 2]"), Taxed(), custom_handler=True)
    assert plain.manifest["rows_independent"]
    assert not plain.manifest["fit"]["feeds"]


@pytest.mark.parametrize("is_custom", [True, False])
@pytest.mark.parametrize("engine", ["libtorch", "onnxruntime"])
def test_a_graph_that_passes_over_an_argument_is_a_doubt(bench, engine, is_custom):
    layer = bench.build(f"{SWAPPED}engine: {engine}", Taxed(), custom_handler=is_custom)
    said = " ".join(doubt.message for doubt in layer.report.unfitted_doubts)
    assert ("and not tax" in said) == (is_custom and engine == "onnxruntime")
    assert not layer.doubts


def test_so_is_a_trace_of_a_class_that_does(bench):
    bench.write("net.py", SKIPPING)
    torch.save(nn.Linear(1, 1).state_dict(), weights := bench.folder / "net.pth")
    text = f"{SWAPPED}model_file: net.py"
    doubt = bench.build(text, weights, custom_handler=True).report.unfitted_doubts[0]
    assert "takes only price, weight, and not tax" in doubt.message


def test_it_may_feed_the_model_otherwise_than_the_settings_say(bench):
    model = nn.Linear(4, 3)
    layer = bench.build(settings("[1, 5]"), model, custom_handler=True)
    assert torch.equal(layer.script().weight, model.weight)
    assert "Left to the custom handler" in layer.text
    assert not layer.manifest["fit"]["feeds"]
    assert not layer.manifest["rows_independent"]
    assert layer.report.probe is None
