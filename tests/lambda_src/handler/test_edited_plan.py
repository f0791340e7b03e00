"""A hand-edited main.cpp reads the plan, and changes what it likes. One program serves them all."""

import json

import pytest
import torch

from tests.release.models import SIDE_FILES
from tests.release.sums import sums
from tests.tasks.text_models import Classifier, encoded
from torchcdk.local.url_event import url_event

MAIN = """
#include "inputs/text/decoder.h"
#include "tasks/text_reranker.h"
#include "torchcdk.h"

using namespace torchcdk;

struct Doubling final : Handler {
  using Handler::Handler;
  Tensors preprocess(const Request& request) override {
    Tensors inputs = Handler::preprocess(request);
    if (spec().table) for (float& value : inputs[0].values<float>()) value *= 2;
    return inputs;
  }
};

int main() {
  return run([] {
    Spec spec = read_plan({.engines = {{"onnxruntime", onnxruntime_engine}},
                           .decoders = {{"text", planned_text_decoder}},
                           .tasks = {{"text_reranker", text_reranker_task}}});
    spec.options.stock_steps = true;
    if (spec.task) {
      spec.task = [inner = spec.task](const TaskService& service, const Request& request) {
        if (string_member(std::get<Json>(request), "query") == "bad") {
          throw Error(ErrorKind::invalid_input, "Not that.");
        }
        return inner(service, request);
      };
    }
    return std::make_unique<Doubling>(spec);
  });
}
"""


@pytest.fixture
def start(workshop, tmp_path):
    def start(handler, model, keys="tokenizer: tokenizer.json"):
        (tmp_path / "main.cpp").write_text(MAIN)
        settings = f"handler: {handler}\nengine: onnxruntime\n{keys}"
        return workshop.start(workshop.build(settings, model, SIDE_FILES, handler_dir=tmp_path))

    return start


def post(function, path, **body):
    reply = function.invoke(url_event("POST", path, [], json.dumps(body).encode())).json()
    return json.loads(reply["body"])


def test_a_wrapped_task_keeps_its_routes_and_sees_json_on_them(start):
    with start("text_reranker", model := Classifier(1)) as function:
        [rank] = post(function, "/rerank", query="good", texts=["a film"], raw_scores=True)
        assert post(function, "/rerank", query="bad", texts=["a"])["error"] == "Not that."
    assert rank["score"] == pytest.approx(model(*encoded("good", "a film")).item(), abs=1e-5)


def test_the_three_steps_refuse_the_options_that_only_the_task_reads(start):
    with start("text_classifier", model := Classifier()) as function:
        best = post(function, "/predict", inputs="good")[0]
        assert "does not have this" in post(function, "/", data="a", pair="a")["error"]["message"]
    assert best["score"] == pytest.approx(model(*encoded("good")).softmax(1).max().item(), abs=1e-5)


def test_each_row_of_a_tables_batch_goes_through_an_edited_step(start):
    rows = [[n, 1, 2] for n in range(40)]
    with start("table_regressor", sums(), "input: {columns: [a, b, c]}") as function:
        replies = function.invoke({"instances": rows}).json()["predictions"]
    assert [one["prediction"] for one in replies] == sums()(torch.tensor(rows) * 2.0).tolist()
