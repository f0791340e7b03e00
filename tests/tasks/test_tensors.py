"""`input` and `return`: values reach the right argument, and replies are made rightly."""

import pytest
import torch
from torch import nn

from tests.support.layers import onnx_file, settings

ORT = "\nengine: onnxruntime"
CLASSES = settings("[-1, 4]", reply="[{name: classes, form: classes}]") + ORT
ONE = torch.ones(1)
ROWS = torch.tensor([[1.0, -2, 3, 0.5], [-4, 2, 0, 1]])


class Difference(nn.Module):
    def forward(self, price, weight):
        return price - weight


class Skipping(nn.Module):
    def forward(self, price, scale: float = 1, tax: torch.Tensor | None = None, weight=ONE):
        return (price - weight) * scale + (0 if tax is None else 1)


def two_inputs(first="weight", second="price"):
    fields = ", ".join(f"{{type: float, shape: [1, 2], name: {n}}}" for n in (first, second))
    return f"input: [{fields}]\nreturn: {{output: {{}}}}"


@pytest.mark.parametrize("form", ["script", "script on libtorch", "onnx", "program"])
def test_inputs_go_by_name(bench, form):
    pair, model = (torch.ones(1, 2), torch.zeros(1, 2)), Skipping()
    if form == "onnx":
        model = onnx_file(bench, Difference(), pair, ["price", "weight"])
    if form == "program":
        torch.export.save(torch.export.export(Difference(), pair), model := bench.folder / "a.pt2")
    checked = bench.checked(two_inputs() + ORT * ("libtorch" not in form), model)
    assert checked.ask({"price": [10, 20], "weight": [1, 2]}) == {"output": [9, 18]}
    assert checked.layer.manifest["version"] == 2


def test_argument_wins_over_names(bench):
    checked = bench.checked(two_inputs("weight, argument: price") + ORT, Difference())
    assert checked.ask({"price": [10, 20], "weight": [1, 2]}) == {"output": [-9, -18]}


def test_columns_that_a_request_names_are_matched_by_name(bench):
    text = "input: {type: float, columns: [age, net income]}\nreturn: {output: {}}" + ORT
    named = {"columns": ["Net_Income", "id", "age"]}
    replies = bench.checked(text, nn.Identity()).ask(
        named | {"data": [[1000, "a7", 30], [2000, None, 40]]},
        named | {"data": [1000, 7, 30, 2000, 8, 40]},
        named | {"instances": [[1000, 7, 30], [1, 2]]},
        {"columns": [0, 1], "data": [[30, 1000]]},
        {"columns": ["age", "height"], "data": [[30, 1000]]},
    )
    assert replies[0] == replies[1] == {"output": [30, 1000, 40, 2000]}
    assert replies[2]["predictions"][0] == replies[3] == {"output": [30, 1000]}
    assert "names 3 columns" in replies[2]["predictions"][1]["error"]["message"]
    assert 'no "net income"' in replies[4]["errorMessage"]


class Ending(nn.Module):
    def __init__(self, classes, end, scale=1.0):
        super().__init__()
        torch.manual_seed(0)
        self.linear, self.end = nn.Linear(4, classes).requires_grad_(False), end
        self.linear.weight *= scale
        self.linear.bias.fill_(0.4)

    def forward(self, x):
        return self.end(self.linear(x))


class ByHand(nn.Module):
    def forward(self, x):
        return 1 / (1 + torch.exp(-x))


class Squeezing(nn.Module):
    def forward(self, x):
        return x.squeeze(1)


class SqueezingAll(nn.Module):
    def forward(self, x):
        return x.squeeze()


def probabilities(classes):
    return [one["probability"] for one in sorted(classes, key=lambda one: one["index"])]


@pytest.mark.parametrize("as_onnx", [False, True])
@pytest.mark.parametrize(
    ("model", "right"),
    [
        (Ending(3, nn.Identity()), lambda y: y.softmax(1)),
        (Ending(3, nn.Identity(), scale=1e-6), lambda y: y.softmax(1)),
        (Ending(3, nn.Softmax(1)), lambda y: y),
        (Ending(3, nn.LogSoftmax(1)), torch.exp),
        (Ending(3, nn.Sigmoid()), lambda y: y),
        (Ending(1, ByHand()), lambda y: y),
        (Ending(1, nn.Identity(), scale=1e-6), torch.sigmoid),
        (Ending(1, Squeezing()), lambda y: y.sigmoid()[:, None]),
    ],
    ids=["logits", "small", "softmax", "log", "sigmoid", "by hand", "one logit", "squeezed"],
)
def test_the_activation_is_told_and_each_row_is_answered(bench, model, right, as_onnx):
    source = onnx_file(bench, model, (ROWS,), ["x"], [0]) if as_onnx else model
    one, both = bench.checked(CLASSES, source).ask(
        {"data": ROWS[0].tolist()}, {"data": ROWS.tolist()}
    )
    expected = right(model(ROWS)).tolist()
    assert probabilities(one["classes"]) == pytest.approx(expected[0], abs=1e-6)
    for found, row in zip(both["classes"], expected, strict=True):
        assert probabilities(found) == pytest.approx(row, abs=1e-6)


def test_a_bare_squeeze_still_gives_each_row_its_sigmoid(bench):
    model = Ending(1, SqueezingAll())
    reply = bench.checked(CLASSES.removesuffix(ORT), model).ask({"data": ROWS.tolist()})
    found = [probabilities(row)[0] for row in reply["classes"]]
    assert found == pytest.approx(model(ROWS).sigmoid().tolist(), abs=1e-6)
    assert (
        "one for each row" in bench.build(CLASSES.replace("-1", "3"), Ending(1, Squeezing())).text
    )


def test_one_logit_with_two_labels_is_the_seconds(bench):
    bench.write("labels.txt", "stays\nleaves")
    model = Ending(1, nn.Identity())
    reply = bench.checked(f"{CLASSES}\nlabels: labels.txt", model).ask({"data": ROWS[0].tolist()})
    leaves = float(model(ROWS[0]).sigmoid())
    found = {one["label"]: one["probability"] for one in reply["classes"]}
    assert found == pytest.approx({"stays": 1 - leaves, "leaves": leaves})


def test_a_written_activation_wins_and_is_doubted_if_it_is_a_second_one(bench):
    text, model = f"{CLASSES}\nactivation: sigmoid", Ending(3, nn.Identity())
    checked = bench.checked(text, model)
    found = probabilities(checked.ask({"data": ROWS[0].tolist()})["classes"])
    assert found == pytest.approx(model(ROWS[0]).sigmoid().tolist())
    assert not checked.warnings
    assert list(bench.build(text, Ending(3, nn.Sigmoid())).doubts) == ["second_activation"]


class Lost(nn.Module):
    def forward(self, x):
        return x, x * float("nan")


def test_nan_on_every_input_is_a_doubt_if_the_reply_holds_it(bench):
    assert not bench.build(settings("[1, 4]"), Lost()).doubts
    second = settings("[1, 4]", reply="{output: {from: 1}}")
    assert list(bench.build(second, Lost()).doubts) == ["nan_outputs"]


class OneHot(nn.Module):
    def forward(self, ids, attention_mask):
        return torch.eye(3)[ids.clamp(0, 2)]


def test_a_mean_over_tokens_honours_the_mask_of_each_row(bench):
    fields = "{name: a, type: long, shape: [-1, -1]}, {name: b, type: long, shape: [-1, -1]}"
    text = f"input: [{fields}]\nreturn: [{{name: e, form: embedding}}]{ORT}"
    reply = bench.checked(text, OneHot()).ask({"a": [[1, 0], [2, 2]], "b": [[1, 0], [1, 1]]})
    assert reply == {"e": [[0, 1, 0], [0, 0, 1]]}


class Mixing(nn.Module):
    """Its mask is 1 for padding, which its name does not say."""

    def forward(self, ids, mask):
        states = torch.eye(3)[ids.clamp(0, 2)]
        return states + (states * (mask == 0).unsqueeze(2)).sum(1, keepdim=True)


class Padding(nn.Module):
    def forward(self, ids, src_key_padding_mask):
        return torch.eye(3)[ids.clamp(0, 2)]


@pytest.mark.parametrize("model", [Mixing(), Padding()])
def test_a_mask_may_mark_the_padding(bench, model):
    fields = "{name: a, type: long, shape: [-1, -1]}, {name: b, type: long, shape: [-1, -1]}"
    checked = bench.checked(
        f"input: [{fields}]\nreturn: [{{name: e, form: embedding}}]{ORT}", model
    )
    assert checked.ask({"a": [[1, 0]], "b": [[0, 1]]}) == {"e": [0, 1, 0]}
    assert 'where "b" is 0' in checked.text


class Tail(nn.Module):
    def forward(self, x):
        return x[:, -8:].mean(1, keepdim=True)


def test_a_size_outside_an_exported_programs_bounds_is_that_items_error(bench):
    sizes = {1: torch.export.Dim("width", min=9, max=40)}
    program = torch.export.export(Tail(), (torch.ones(1, 32),), dynamic_shapes=(sizes,))
    torch.export.save(program, bench.folder / "net.pt2")
    checked = bench.checked(settings("[1, -1]") + ORT, bench.folder / "net.pt2")
    short, right, long = checked.ask({"instances": [[2] * n for n in (3, 9, 41)]})["predictions"]
    assert right == {"output": [2]}
    assert "at least 9" in short["error"]["message"]
    assert "at most 40" in long["error"]["message"]
    assert not checked.warnings


class Tempered(nn.Module):
    def forward(self, scores, temperature):
        return (scores / (temperature.abs() + 1)).softmax(-1) * (temperature.dim() + 1)


def test_an_empty_shape_is_one_number(workshop):
    settings = """
        engine: onnxruntime
        input:
          - {name: scores, type: float, shape: [1, 2]}
          - {name: temperature, type: float, shape: []}
        return: {output: {}}
    """
    expected = pytest.approx(torch.tensor([0.5, 1.5]).softmax(0).tolist())
    with workshop.start(workshop.build(settings, Tempered())) as function:
        replies = [function.invoke({"scores": [1, 3], "temperature": t}) for t in (1, [1], [1, 2])]
    assert [one.json() for one in replies[:2]] == [{"output": expected}] * 2
    assert "Got 2 values" in replies[2].json()["errorMessage"]
