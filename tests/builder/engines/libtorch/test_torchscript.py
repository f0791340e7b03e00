import base64
import hashlib
import json
from unittest.mock import ANY

import pytest
import torch
import xxhash
from torch import nn

from tests.builder.study import models
from tests.support.layers import settings
from torchcdk.errors import BuildError


def test_a_model_saved_in_training_mode_ships_frozen_and_answers_as_in_eval_mode(bench):
    model = models.convolutional()
    layer = bench.build(settings("[1, 3, height, width]"), model)
    x = torch.randn(2, 3, 19, 23)
    torch.testing.assert_close(layer.script()(x), model.eval()(x))
    assert "frozen with channels_last" in layer.text
    assert "batch_norm" not in layer.script().code
    assert layer.report.model_error < 1e-5


def test_the_manifest_describes_the_model_and_its_files(bench):
    layer = bench.build(settings("[batch, 4]"), nn.Linear(4, 3))
    shipped = (layer.folder / "model.ptc").read_bytes()
    assert layer.manifest == {
        "version": 2,
        "name": "model",
        "sha256": hashlib.sha256((bench.folder / "model.pt").read_bytes()).hexdigest(),
        "format": "torchscript",
        "quantize": "none",
        "rows_independent": True,
        "inputs": [{"name": "data", "type": "float", "shape": [-1, 4]}],
        "outputs": [{"name": "0", "type": "float", "shape": [-1, 3]}],
        "labels": [],
        "tuned": None,
        "operations": {},
        "operators": None,
        "padding": None,
        "fit": {
            "input_count": 1,
            "feeds": ANY,
            "mask": None,
            "most_tokens": None,
            "scores": {},
            "findings": {},
        },
        "files": {"model.ptc": {"size": len(shipped), "xxh3": xxhash.xxh3_64_hexdigest(shipped)}},
    }


def test_the_model_lies_at_the_path_that_the_settings_name(bench):
    layer = bench.build(settings("[1, 4]") + "\nmodel: /opt/deep/net.pt", nn.Linear(4, 3))
    assert list(json.loads((layer.folder / "deep/net.pt.json").read_text())["files"]) == ["net.pt"]


def test_a_model_that_views_a_convolution_is_frozen_without_channels_last(bench):
    model = models.Viewing()
    layer = bench.build(settings("[1, 3, 8, 8]"), model)
    x = torch.randn(1, 3, 8, 8)
    torch.testing.assert_close(layer.script()(x), model(x))
    assert "TorchScript, frozen." in layer.text


def test_a_model_that_freezing_moves_ships_unchanged(bench):
    model = models.convolutional()[:2]
    model[0].bias.data += 1e6  # which the batch norm takes off again, unless it is folded in
    model[1].running_mean += 1e6
    layer = bench.build(settings("[1, 3, 16, 16]"), model)
    x = torch.randn(1, 3, 16, 16)
    assert torch.equal(layer.script()(x), model.eval()(x))
    assert "could not be frozen: its outputs would move" in layer.text


def test_gradients_survive(bench):
    model = models.convolutional()
    layer = bench.build(settings("[1, 3, 8, 8]", explain=True), model)
    x = torch.randn(1, 3, 8, 8, requires_grad=True)
    shipped, original = (torch.autograd.grad(m(x)[0, 1], x) for m in (layer.script(), model.eval()))
    torch.testing.assert_close(shipped, original)
    assert "frozen with" in layer.text


def test_outputs_are_named_by_their_place(bench):
    layer = bench.build(
        """
        input: [{name: x, type: float, shape: [-1, 3]}, {name: y, type: long, shape: [-1, 2]}]
        return: [{name: best, from: "1.best"}]
        """,
        models.Structured(),
    )
    assert [tuple(output.values()) for output in layer.manifest["outputs"]] == [
        ("0", "float", [-1, 3]),
        ("1.sum", "float", [-1]),
        ("1.best", "long", [-1]),
        ("2.0", "long", [-1, 2]),
        ("2.1", "bool", [-1, 2]),
    ]
    assert layer.manifest["rows_independent"]


def test_a_list_parameter_gets_the_first_axis_unbound(bench):
    layer = bench.build(settings("[2, 3, 8, 8]"), models.Listed())
    assert [output["name"] for output in layer.manifest["outputs"]] == ["0.peak", "1.peak"]
    assert not layer.manifest["rows_independent"]


@pytest.mark.parametrize(
    "model", [models.Centring(), models.Scaling(), models.Branching(), models.Transposing()]
)
def test_rows_that_affect_each_other_are_never_stacked(bench, model):
    assert not bench.build(settings("[1, 4]"), model).manifest["rows_independent"]


@pytest.mark.parametrize(
    ("model", "shape", "element", "sizes"),
    [
        (nn.Linear(37, 2), "[batch, n]", "float", {"n": 37}),
        (nn.Conv2d(5, 2, 3), "[1, c, h, w]", "float", {"c": 5}),
        (nn.Conv2d(1, 1, 100, 50), "[1, 1, h, w]", "float", {"h": 224}),
        (
            nn.Sequential(nn.Flatten(), nn.Linear(3 * 21 * 21, 2)),
            "[1, 3, h, w]",
            "float",
            {"h": 21},
        ),
        (nn.LSTM(11, 4, batch_first=True), "[1, steps, n]", "float", {"n": 11}),
        (nn.Embedding(3, 2), "[1, n]", "long", {}),
    ],
)
def test_sizes_and_values_that_the_model_takes_are_found(bench, model, shape, element, sizes):
    if isinstance(model, nn.LSTM):
        model = torch.jit.trace(model, torch.zeros(1, 2, 11))
    probe = json.loads(bench.build(settings(shape, element), model).report.probe)
    assert sizes.items() <= probe.items()
    model(torch.tensor(probe["data"]))


def test_the_probe_of_a_base64_input_holds_its_bytes(bench):
    layer = bench.build(
        "input: {type: base64, shape: [1, 3, h, w], cast: float, divide: 255}\n"
        "return: {output: {type: double}}",
        models.convolutional(),
    )
    probe = json.loads(layer.report.probe)
    assert len(base64.b64decode(probe["data"])) == 3 * probe["h"] * probe["w"]


@pytest.mark.filterwarnings("ignore:std")
def test_the_probe_is_no_request_whose_integer_field_would_be_nan(bench):
    reply = "return: {result: {type: long, operations: std, arguments: 0}}"
    layer = bench.build(f"input: {{type: float, shape: [rows, 2]}}\n{reply}", nn.ReLU())
    assert json.loads(layer.report.probe)["rows"] > 1


def test_nan_and_writing_to_the_input_do_not_upset_the_check(bench):
    layer = bench.build(settings("[1, 16]"), models.Logarithm())
    assert layer.report.model_error == 0
    assert min(json.loads(layer.report.probe)["data"][0]) > 0


def test_a_random_model_ships_unchanged_and_the_report_says_why(bench):
    layer = bench.build(settings("[1, 4]", reply="{output: {from: 1}}"), models.Noisy())
    assert list(layer.doubts) == ["changing_outputs"]
    assert layer.report.model_error is None
    assert not layer.manifest["rows_independent"]


def test_trying_a_model_leaves_no_trace_in_its_state(bench):
    assert bench.build(settings("[1, 4]"), models.Counting()).script().calls.item() == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (settings("[1, 5]"), r"float \[1, 5\].*cannot be multiplied \(1x5 and 4x3\)"),
        (settings("[1, n]", "double"), r"double \[1, 32\].*`examples`"),
        (settings("[1, 4]", "long"), "same dtype"),
        (settings("[n, 3, 224000, 224000]"), "150,528,000,000 values"),
        (settings("[1, 4]", reply="[{name: a, from: logits}]"), "`from: logits`.*which are 0"),
        (settings("[1, 4]", reply="{output: {type: int, item: true}}"), r"item.*float \[1, 3\]"),
        (
            settings("[1, 4]", reply="{result: {type: int, operations: argmax, arguments: 2}}"),
            r"argmax fails on float \[1, 3\]: Dimension out of range",
        ),
        (
            "input: [{name: a, type: float, shape: [4]}, {name: b, type: float, shape: [4]}]\n"
            "return: {output: {type: double}}",
            r"takes 1 input\(s\) \(input\), but the settings give 2 \(a, b\)",
        ),
    ],
)
def test_settings_that_do_not_fit_the_model_are_refused(bench, text, message):
    with pytest.raises(BuildError, match=message) as refusal:
        bench.build(text, nn.Linear(4, 3))
    assert "Traceback" not in str(refusal.value)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("", "Nothing goes to times"),
        (", {name: times, type: long, shape: [1]}", r"times is int, so .* `shape: \[\]`"),
    ],
)
def test_a_plain_parameter_needs_an_input_of_one_number(bench, more, message):
    text = f"input: [{{type: float, shape: [4]}}{more}]\nreturn: {{output: {{type: double}}}}"
    with pytest.raises(BuildError, match=message):
        bench.build(text, models.Repeating())


def test_labels_must_be_as_many_as_the_classes(bench):
    bench.write("labels.txt", "cat\ndog\n")
    with pytest.raises(BuildError, match="scores 5 classes, but there are 2 labels"):
        bench.build("handler: image_classifier\nlabels: labels.txt", models.convolutional())
