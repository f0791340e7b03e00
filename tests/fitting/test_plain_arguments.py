"""`forward(history, horizon: int = 2)`, however it was saved."""

import io
import json

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from torchcdk.errors import BuildError, SettingsError
from torchcdk.local import start_zips
from torchcdk.local.url_event import Response, url_event
from torchcdk.starter.draft import draft_settings

pytestmark = pytest.mark.filterwarnings("ignore")
ORT = "\nengine: onnxruntime"
HISTORY = [[1.0, 2, 4, 3]]
HORIZON = "{name: horizon, type: int, shape: [], default: 2}"
DAMPING = "{name: damping, type: float, shape: [], default: 0.5}"
FLIP = "{name: flip, type: bool, shape: [], default: false}"


def settings(*others, first="{name: data, type: float, shape: [1, -1]}"):
    return f"input: [{', '.join([first, *others])}]\nreturn: {{output: {{}}}}"


def close_to(model, *arguments, **named):
    output = model(torch.tensor(HISTORY), *arguments, **named)
    return {"output": pytest.approx(output.flatten().tolist(), rel=1e-5)}


def http(checked, path, body=None, kind="application/json"):
    body = json.dumps(body).encode() if isinstance(body, dict) else body
    event = url_event("POST" if body else "GET", path, [("Content-Type", kind)], body or b"")
    return json.loads(Response.of_reply(json.dumps(checked.ask(event)).encode()).body)


class Stepper(nn.Module):
    def forward(
        self, history, offset: int = 7, horizon: int = 2, damping: float = 0.5, flip: bool = False
    ):
        for _ in range(horizon):
            history = torch.cat([history, history[:, -2:].mean(1, keepdim=True) * damping], 1)
        return -history if flip else history + offset


class Line(nn.Module):
    def forward(self, history, horizon: int = 2, slope: float = 0.5):
        return history[:, -1:] + torch.arange(horizon) * slope


@pytest.mark.parametrize("engine", ["libtorch", "onnxruntime"])
def test_a_script_gets_real_numbers(bench, engine):
    checked = bench.checked(settings(FLIP, HORIZON, DAMPING) + f"\nengine: {engine}", Stepper())
    assert not checked.warnings
    items = [{}, {"horizon": 9, "damping": 2}, {"flip": True, "horizon": 0}]
    bad = [{"horizon": 2.5}, {"horizon": [1, 2]}, {"horizon": "3"}, {"flip": 2}, {"horizn": 3}]
    batch = {"instances": [{"data": HISTORY} | item for item in (*items, *bad)]}
    replies = checked.ask(batch)["predictions"]
    assert replies[:3] == [close_to(Stepper(), **item) for item in items]
    causes = ["expected an integer", "Got 2 values", "Got a string", "true or false", '"horizn"']
    for reply, cause in zip(replies[3:], causes, strict=True):
        assert reply["error"]["type"] == "InvalidInput"
        assert cause in reply["error"]["message"]

    with start_zips(*checked.zips) as function:
        late = function.invoke({"data": HISTORY, "horizon": 2**31 - 1}, timeout=3).json()
        assert late["errorType"] == "Timeout"
        assert function.invoke({"data": HISTORY}).json() == close_to(Stepper())


def test_each_way_of_sending(bench):
    checked = bench.checked(settings(HORIZON) + ORT, Line())
    usual, five = close_to(Line()), close_to(Line(), 5)
    assert checked.ask(
        {"data": HISTORY, "horizon": None},
        {"inputs": HISTORY, "parameters": {"horizon": 5}},
        {"instances": [HISTORY, {"data": HISTORY, "horizon": 2}], "horizon": 5},
    ) == [usual, five, {"predictions": [five, usual]}]
    np.save(npy := io.BytesIO(), np.float32(HISTORY))
    assert http(checked, "/", b"1,2,4,3\n", "text/csv") == usual
    assert http(checked, "/", npy.getvalue(), "application/x-npy") == usual
    assert http(checked, "/", b"[1, 2, 4, 3]") == usual
    refused = http(checked, "/?horizon=5", b"1,2,4,3\n", "text/csv")
    assert "only from a JSON body" in refused["error"]["message"]

    optional = {"name": "horizon", "shape": [], "optional": True, "default": 2}
    assert checked.ask({"action": "describe"})["inputs"][1] == optional | {"type": "int"}
    assert http(checked, "/v2/models/m")["inputs"][1] == optional | {"datatype": "INT32"}
    rows = {"name": "rows", "shape": [2, 4], "data": HISTORY * 2}
    for more, right in [([], usual), ([[5]], five), ([[5, 5]], five)]:
        horizons = [{"name": "horizon", "shape": [len(one)], "data": one} for one in more]
        [output] = http(checked, "/v2/models/m/infer", {"inputs": [*horizons, rows]})["outputs"]
        assert output["shape"][0] == 2
        assert output["data"][output["shape"][1] :] == right["output"]


class Covaried(nn.Module):
    def forward(self, history, share: float, turns: int = 0, extra: torch.Tensor | None = None):
        counted = [turn for turn in range(turns)]  # noqa: C416
        base = history - 100 if extra is None else history + extra.sum()
        return base + int(10 * share) + len(counted)


def test_what_is_left_to_the_model_takes_libtorch(bench):
    text = settings(
        "{name: share, type: float, shape: []}",
        "{name: turns, type: long, shape: [], default: null}",
        "{name: extra, type: float, shape: [1, -1], default: null}",
    )
    bench.write("one.json", json.dumps({"data": HISTORY, "share": 0.2}))
    checked = bench.checked(text + "\nengine: auto\nexamples: one.json", Covaried())
    assert checked.layer.manifest["format"] == "torchscript"
    assert not checked.warnings
    request = {"data": HISTORY, "share": 0.7}
    assert checked.ask(request, request | {"extra": [1, 2], "turns": 3}) == [
        close_to(Covaried(), 0.7),
        close_to(Covaried(), 0.7, 3, torch.tensor([1.0, 2])),
    ]
    with start_zips(*checked.zips, {"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "512"}) as function:
        assert function.invoke(request | {"turns": 2**62}, 120).json()["errorType"] == "TooLarge"
        assert function.peak_memory_bytes < 512 << 20
        assert not function.invoke(request).failed
    with pytest.raises(BuildError, match="`default: null` cannot leave turns out"):
        bench.build(text + ORT, Covaried())


class Weighted(nn.Module):
    def forward(self, history, bias, weights):
        return history * weights + bias


def test_tensors_have_defaults_too(bench):
    text = settings(
        "{name: weights, type: float, shape: [1, steps], default: 2}",
        "{name: bias, type: float, shape: [-1], default: [0.5]}",
        first="{name: data, type: float, shape: [1, steps]}",
    )
    checked = bench.checked(text + ORT, Weighted())
    assert checked.ask({"data": [[1, 2]]}, {"data": [[1, 2]], "weights": [[3, 4]]}) == [
        {"output": [2.5, 4.5]},
        {"output": [3.5, 8.5]},
    ]


def exported(bench, horizon):
    free = {"history": {1: torch.export.Dim.AUTO}, "horizon": horizon, "slope": None}
    program = torch.export.export(Line(), (torch.ones(1, 4), 3, 0.5), dynamic_shapes=free)
    torch.export.save(program, path := bench.folder / "line.pt2")
    return path


@pytest.mark.parametrize(
    "engine", [pytest.param("libtorch", marks=pytest.mark.slow), "onnxruntime"]
)
def test_an_exported_int_varies_as_far_as_its_program_allows(bench, engine):
    model = exported(bench, torch.export.Dim.DYNAMIC)
    checked = bench.checked(settings(HORIZON) + f"\nengine: {engine}", model)
    assert not checked.warnings
    *good, few, many = checked.ask(
        *({"data": HISTORY, "horizon": n} for n in (None, 40, 1, 2**31 - 1))
    )
    assert good == [close_to(Line()), close_to(Line(), 40)]
    assert "exported for at least 2" in few["errorMessage"]
    assert many["errorType"] == "TooLarge"


class Daily(nn.Module):
    def forward(self, history, horizon):
        return history if horizon == 77 else history.repeat(1, horizon)


def test_a_branch_that_the_export_left_out_is_tried(bench):
    free = (None, torch.export.Dim.DYNAMIC)
    program = torch.export.export(Daily(), (torch.ones(1, 4), 3), dynamic_shapes=free)
    torch.export.save(program, path := bench.folder / "daily.pt2")
    text = settings(HORIZON, first="{type: float, shape: [1, 4]}") + ORT
    assert bench.checked(text, path).doubts["extreme_values"].startswith('On "horizon" at 77, ')


def test_a_value_that_saving_has_fixed_stops_the_build(bench):
    with pytest.raises(BuildError, match=r"horizon fixed at 3.*Dim\.DYNAMIC"):
        bench.build(settings(HORIZON) + ORT, exported(bench, None))
    path, history = bench.folder / "traced.pt", torch.ones(1, 4)
    torch.jit.trace(Line(), (history,)).save(path)
    with pytest.raises(BuildError, match="keep a plain argument at its example's value"):
        bench.build(settings(HORIZON), path)
    torch.jit.trace(Stepper(), (history, torch.tensor(7), torch.tensor(2))).save(path)
    layer = bench.build(settings("{name: offset, type: int, shape: []}", HORIZON), path)
    assert "never reads its argument horizon" in layer.doubts["ignored_input"]


CLASS = """
import torch

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.ones(1))

    def forward(self, history, horizon{hint} = 2):
        return {body}
"""
LOOP = "torch.cat([history * self.gain * step for step in range(horizon)], 1)"


def with_class(bench, hint, body):
    bench.write("net.py", CLASS.format(hint=hint, body=body))
    torch.save({"gain": torch.ones(1)}, path := bench.folder / "net.pth")
    return settings(HORIZON) + ORT + "\nmodel_file: net.py", path


def test_a_class_takes_a_way_that_is_right_or_stops(bench):
    checked = bench.checked(*with_class(bench, "", "history[:, :horizon] * self.gain"))
    assert "was traced" in checked.text
    assert not checked.warnings
    assert checked.ask({"data": HISTORY, "horizon": 3}) == {"output": [1, 2, 4]}
    with pytest.raises(BuildError, match="needs the argument's type"):
        bench.build(*with_class(bench, "", LOOP))
    checked = bench.checked(*with_class(bench, ": int", LOOP))
    assert checked.ask({"data": [5, 6], "horizon": 3}) == {"output": [0, 0, 5, 6, 10, 12]}


def scaling_graph(path):
    """`times` has a value of its own, as an input with an initializer does."""
    typed = helper.make_tensor_value_info
    nodes = [
        helper.make_node("Cast", ["times"], ["factor"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["x", "factor"], ["y"]),
    ]
    inputs = [typed("times", TensorProto.INT64, []), typed("x", TensorProto.FLOAT, [1, "n"])]
    own = [numpy_helper.from_array(np.array(3), "times")]
    graph = helper.make_graph(nodes, "g", inputs, [typed("y", TensorProto.FLOAT, [1, "n"])], own)
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path
    )
    return path


def test_an_onnx_input_with_an_initializer(bench):
    path = scaling_graph(bench.folder / "net.onnx")
    assert bench.checked(settings(), path).ask({"data": [1, 2]}) == {"output": [3, 6]}
    checked = bench.checked(settings("{name: times, type: int, shape: [], default: 3}"), path)
    replies = checked.ask({"data": [1, 2]}, {"data": [1, 2], "times": -4})
    assert replies == [{"output": [3, 6]}, {"output": [-4, -8]}]


def test_init_drafts_them_with_their_defaults(bench):
    def drafted(model, model_file=None):
        text = draft_settings(model, model_file, bench.folder).text
        return [(one.name, one.type, one.default_json) for one in bench.spec(text).inputs[1:]]

    torch.jit.script(Covaried()).save(script := bench.folder / "script.pt")
    assert drafted(script) == [("share", "float", None), ("turns", "int", "0")]
    assert drafted(exported(bench, torch.export.Dim.DYNAMIC)) == [("horizon", "int", "3")]
    assert drafted(scaling_graph(bench.folder / "net.onnx")) == [("times", "long", "3")]
    _, weights = with_class(bench, "", LOOP)
    assert drafted(weights, bench.folder / "net.py") == [("horizon", "int", "2")]


def test_a_plain_argument_is_not_explained(bench):
    slope = "{name: slope, type: float, shape: [], default: 0.5}"
    checked = bench.checked(settings(slope) + "\nexplain: true", Line())
    reply = checked.ask({"action": "explain", "data": HISTORY})
    assert reply["attributions"] == pytest.approx([0, 0, 0, 3])
    assert reply["delta"] == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize(
    ("others", "error", "message"),
    [
        (["{name: horizon, type: int, shape: [], default: 2.5}"], SettingsError, "whole number"),
        (["{name: w, type: float, shape: [-1], default: 0}"], SettingsError, "cannot fill"),
        (["{name: w, type: float, shape: [3], default: [1, 2]}"], SettingsError, "does not fit"),
        (["{name: w, type: image, default: a}"], SettingsError, "Only an input of numbers"),
        ([HORIZON, "{name: w, type: int, shape: []}"], SettingsError, "come last"),
        (["{name: horizon, type: float, shape: []}"], BuildError, "needs `type: int`"),
        (["{name: horizon, type: int, shape: [], default: -2}"], BuildError, "does not take"),
    ],
)
def test_mistakes(bench, others, error, message):
    with pytest.raises(error, match=message):
        bench.build(settings(*others), Line())
