"""The check passes what is right, and stops the build if any stage is spoiled."""

import json
from contextlib import nullcontext

import onnx
import pytest
import torch
from torch import nn

from tests.support.layers import examples, settings
from torchcdk.builder.engines.onnxruntime import convert, ship
from torchcdk.builder.engines.onnxruntime.rewrites import Notes, Rewritten
from torchcdk.codegen import main_file
from torchcdk.errors import BuildError

TABLE = settings("[-1, 4]", reply="{output: {}}", engine="onnxruntime")
DIFFERS = 'function does not answer as the original model does, in "output"'
ROWS = [[1, 2, 3, 4], [10, 20, 30, 250]]


def linear(scale=1.0):
    torch.manual_seed(0)
    model = nn.Linear(4, 2).requires_grad_(False)
    model.weight *= scale
    model.bias *= scale
    return model


def ship_in_its_place(monkeypatch, other):
    def export(_model, inputs, varying, path):
        onnx.save(convert.from_module(other, inputs, varying), path)

    monkeypatch.setattr(convert, "from_torchscript", export)


def test_the_report_says_what_was_compared(bench):
    checked = bench.checked(f"{TABLE}\nexamples: {examples(bench, ROWS)}", linear())
    assert "alone and in batches, on 2 examples, 4 generated requests and 7 extreme" in checked.text
    assert checked.report.error < 1e-6
    assert not checked.warnings


SPOILED = {
    "return Handler::preprocess(request);": """
        auto inputs = Handler::preprocess(request);
        if (spec().inputs[0].name == "input") inputs[0].values<float>()[0] *= 1.1F;
        return inputs;""",
    "return Handler::postprocess(inputs, outputs);": """
        auto values = outputs[0].tensor.values<float>();
        if (spec().inputs[0].name == "reply") std::swap(values[0], values[1]);
        return Handler::postprocess(inputs, outputs);""",
}


@pytest.mark.parametrize("step", ["input", "reply"])
def test_a_spoiled_step_stops_the_build(bench, step):
    """The input's name picks the step, so that one program serves both."""
    main = main_file(bench.spec(TABLE, linear()), s3_client=False, editable=True)
    for right, spoiled in SPOILED.items():
        main = main.replace(right, spoiled)
    named = TABLE.replace("type: float", f"name: {step}, type: float")
    for text in (named, f"{named}\ntolerance: 0.01"):
        with pytest.raises(BuildError, match=DIFFERS):
            bench.checked(text, linear(), edit_main=lambda _: main)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_a_spoiled_model_stops_the_build_in_any_unit(bench, monkeypatch, scale):
    assert bench.checked(TABLE, linear(scale)).report.error < 1e-6
    ship_in_its_place(monkeypatch, linear(scale * 1.01))
    with pytest.raises(BuildError, match=DIFFERS):
        bench.checked(TABLE, linear(scale))


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_a_tolerance_is_the_limit_on_the_replys_worst_error(bench, monkeypatch, scale):
    ship_in_its_place(monkeypatch, linear(scale * 1.02))
    report = bench.checked(f"{TABLE}\ntolerance: 0.03", linear(scale)).report
    assert (report.error, report.limit) == (pytest.approx(0.02, rel=0.01), 0.03)
    with pytest.raises(BuildError, match=r"worst error 0.02 \(limit 0.01\).* raise `tolerance`"):
        bench.checked(f"{TABLE}\ntolerance: 0.01", linear(scale))


@pytest.mark.parametrize("is_near", [True, False])
def test_a_near_tie_within_the_tolerance_may_go_either_way(bench, monkeypatch, is_near):
    tied, other = linear(), linear()
    tied.weight[1], tied.bias[1] = tied.weight[0], tied.bias[0] - 0.001
    other.weight[1], other.bias[1] = other.weight[0], other.bias[0] + (0.005 if is_near else 5)
    ship_in_its_place(monkeypatch, other)
    reply = "[{name: output, operations: argmax, arguments: 1}]"
    text = settings("[-1, 4]", reply=reply, engine="onnxruntime", tolerance=0.02)
    with nullcontext() if is_near else pytest.raises(BuildError, match=DIFFERS):
        assert bench.checked(text, tied).ask({"data": ROWS[0]}) == {"output": [1]}


class Centring(nn.Module):
    def forward(self, x):
        return x - x.mean()


def test_a_spoiled_batch_stops_the_build(bench):
    def stack_anyway(folder):
        manifest = json.loads((folder / "model.ptc.json").read_text())
        (folder / "model.ptc.json").write_text(json.dumps(manifest | {"rows_independent": True}))

    assert not bench.checked(TABLE, Centring()).warnings
    with pytest.raises(BuildError, match=r"In a batch, the function gives .* another answer"):
        bench.checked(TABLE, Centring(), edit_layer=stack_anyway)


class Capped(nn.Module):
    def forward(self, x):
        return x.clamp(max=500)


def test_a_difference_on_extreme_values_is_a_doubt_and_on_an_example_stops(bench, monkeypatch):
    ship_in_its_place(monkeypatch, Capped())
    doubt = bench.checked(TABLE, nn.Identity()).doubts["extreme_values"]
    assert "values in the ten thousands" in doubt
    assert "values in the tens" not in doubt
    with pytest.raises(BuildError, match=r"farthest off on the example rows.jsonl \(request 2\)"):
        bench.checked(f"{TABLE}\nexamples: {examples(bench, [ROWS[0], [900] * 4])}", nn.Identity())


def test_an_example_that_the_function_rejects_stops_the_build(bench):
    text = f"{TABLE}\nexamples: {examples(bench, [[1, 2, 3, True]])}"
    with pytest.raises(BuildError, match=r"rejects the example rows.jsonl. InvalidInput.*boolean"):
        bench.checked(text, linear())


class Repeating(nn.Module):
    def forward(self, x):
        return x.repeat(1, int((x == 250).sum()) * 200_000 + 1) / 7


def test_an_example_whose_reply_is_too_long_for_lambda_is_left_out_and_named(bench):
    checked = bench.checked(f"{TABLE}\nexamples: {examples(bench, ROWS)}", Repeating())
    assert "past Lambda's limits: the example rows.jsonl (request 2)" in checked.text


class Dividing(nn.Module):
    def forward(self, x):
        return x // (x.abs() + (x.abs() < 1000).long() - (x.abs() > 10_000).long() * x.abs())


def test_a_process_that_dies_on_a_probe_is_a_finding(bench, monkeypatch):
    text = settings("[-1, 4]", "long", reply="{output: {}}", engine="onnxruntime")
    assert not bench.checked(text, Dividing()).warnings
    monkeypatch.setattr(ship, "rewrite", lambda graph, *_, **__: Rewritten(graph, Notes()))
    assert "the function was ended by SIGFPE" in bench.checked(text, Dividing()).text


class Allocating(nn.Module):
    def forward(self, x):
        return torch.ones(int(x.abs().max()) + 1).sum().reshape(1)


def test_a_probe_that_would_fill_the_memory_is_left_out_and_named(bench):
    layer = bench.build(settings("[1, 4]", "long"), Allocating())
    assert "too much time or memory: integers past 32 bits" in layer.text


class Halved(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.net = nn.Sequential(nn.Linear(4, 64), nn.Tanh(), nn.Linear(64, 2)).half()

    def forward(self, x):
        return self.net(x.half()).float()


def test_half_precision_is_judged_as_such(bench):
    report = bench.checked(TABLE, Halved()).report
    assert report.error <= report.limit == 0.01


class TestInt8:
    def test_it_is_judged_on_every_example(self, bench):
        rows = torch.randn(40, 4, generator=torch.Generator().manual_seed(0)).tolist()
        text = f"{TABLE}\nquantize: int8\nexamples: {examples(bench, rows)}"
        checked = bench.checked(text, linear())
        assert "on 40 examples" in checked.text
        assert "worst error" in checked.text
        assert 0 < checked.report.error < checked.report.limit == 0.05

    def test_a_regression_in_small_units_whose_sign_is_wrong_is_refused(self, bench, monkeypatch):
        ship_in_its_place(monkeypatch, linear(-0.01))
        with pytest.raises(BuildError, match=r"int8 function does not answer.*mean error"):
            bench.checked(f"{TABLE}\nquantize: int8", linear(0.01))
