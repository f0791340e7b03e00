import hashlib
import json

import pytest
import torch

from tests.lambda_src.handler.models import Table, assert_scores
from torchcdk.sources.opening import load_spec


@pytest.fixture(scope="module")
def fn(workshop, table):
    with workshop.start(table) as function:
        yield function


@pytest.mark.parametrize(
    "request_",
    [
        {"row": [1, 2, 3]},
        {"row": [[1, 2, 3]], "other": "ignored", "action": "unknown"},
        {"data": [1, 2, 3]},
        {"body": [1, 2, 3]},
        {"row": {"c": 3, "a": 1, "b": 2}},
        {"c": 3, "a": 1, "b": 2},
        b'\xef\xbb\xbf{"row": [1, 2e0, 3.0]}\r\n',
    ],
)
def test_each_form_of_a_request_gets_pytorchs_answer(fn, request_):
    assert_scores(fn.invoke(request_).json(), Table(), [[1, 2, 3]])


@pytest.mark.parametrize(
    ("request_", "kind", "words"),
    [
        (b"", "InvalidJSON", "Failed to parse request JSON file."),
        (b"[1]", "InvalidJSON", 'Required field: "row" was not provided.'),
        ({"row": None}, "InvalidJSON", 'Required field: "row" is not list type.'),
        ({"row": [1, 2]}, "InvalidInput", "Got 2 values"),
        ({"row": [[1, 2], [3, 4], [5, 6]]}, "InvalidInput", "expected [-1, 3]"),
        ({"row": [1, "SECRET", 3]}, "InvalidInput", "a string at entry [1]"),
        ({"instances": 1}, "InvalidInput", "expected a list"),
    ],
)
def test_a_bad_request_gets_its_error_and_the_next_is_answered(fn, request_, kind, words):
    answer = fn.invoke(request_)
    assert answer.failed
    assert answer.json()["errorType"] == kind
    assert words in answer.json()["errorMessage"]
    assert "SECRET" not in answer.body.decode() + fn.log
    assert not fn.invoke({"row": [1, 2, 3]}).failed


def test_a_batch_gives_each_items_answer_in_order_and_a_bad_item_fails_alone(fn):
    items = torch.randn(600, 3, generator=torch.Generator().manual_seed(0)).tolist()
    items[7], items[300] = [1, 2], [[1, 2, 3], [4, 5, 6]]
    predictions = fn.invoke({"instances": items}).json()["predictions"]
    assert len(predictions) == len(items)
    assert predictions[7]["error"]["type"] == "InvalidInput"
    model = Table()
    for index, (item, prediction) in enumerate(zip(items, predictions, strict=True)):
        if index != 7:
            assert_scores(prediction, model, item if index == 300 else [item])
    assert json.loads((fn.layer_dir / "model.ptc.json").read_text())["rows_independent"]
    assert fn.invoke({"instances": []}).json() == {"predictions": []}


def test_describe(fn, table_files):
    sha256 = hashlib.sha256(load_spec(table_files["libtorch"]).source.read_bytes()).hexdigest()
    described = fn.invoke({"action": "describe"}).json()
    engine = described.pop("engine"), described.pop("engine_version")
    assert engine in [("libtorch", "2.13.0"), ("onnxruntime", "1.24.2")]
    assert described == {
        "name": "model",
        "sha256": sha256,
        "task": "tensors",
        "quantize": "none",
        "inputs": [{"name": "row", "type": "float", "shape": [-1, 3]}],
        "outputs": [{"name": "0", "type": "float", "shape": [-1, 2]}],
    }


def test_each_request_logs_one_embedded_metric_line(workshop, onnx_table):
    with workshop.start(onnx_table) as function:
        function.invoke({"row": [1, 2, 3]})
        function.invoke({"row": [1, 2, 3]})
        cold, warm = map(json.loads, function.log.splitlines())
    assert (cold["ColdStart"], warm["ColdStart"]) == (1, 0)
    [directive] = warm["_aws"]["CloudWatchMetrics"]
    stages = {"PreprocessTime", "InferenceTime", "PostprocessTime"}
    assert {metric["Name"] for metric in directive["Metrics"]} == {
        "ColdStart",
        "HandlerTime",
        *stages,
    }
    assert all(name in warm for name in (*stages, *directive["Dimensions"][0]))
    assert warm["_aws"]["Timestamp"] > 1e12


def test_metrics_can_be_turned_off(workshop, onnx_table):
    with workshop.start(onnx_table, {"TORCHCDK_METRICS": "0"}) as function:
        assert not function.invoke({"row": [1, 2, 3]}).failed
        assert function.log == ""


def test_a_model_that_mixes_rows_runs_one_by_one(workshop):
    settings = """
    input: {type: long, shape: [-1, 1]}
    return: [{name: mixed}, {name: big, from: 1}, {name: odd, from: 2}]
    accept: [nan_outputs]
    """

    class Mixing(torch.nn.Module):
        def forward(self, rows):
            if bool((rows == -13).any()):
                raise ValueError("minus thirteen is refused")
            return rows + rows.sum(0), rows * 0 + 4611686018427387905, rows / 0

    with workshop.start(workshop.build(settings, Mixing())) as function:
        first, refused, last = function.invoke({"instances": [[1], [-13], [5]]}).json()[
            "predictions"
        ]
    assert first == {"mixed": [2], "big": [2**62 + 1], "odd": [None]}
    assert last["mixed"] == [10]
    assert refused["error"]["type"] == "ModelError"
    assert "minus thirteen is refused" in refused["error"]["message"]
