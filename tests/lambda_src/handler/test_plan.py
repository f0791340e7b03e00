"""Settings reach the function as data, and a plan that it cannot follow is a clear error."""

import json
import zipfile

import pytest
import torch

from tests.lambda_src.handler.models import Table, assert_scores
from torchcdk.codegen import generate_assets, main_file
from torchcdk.errors import FunctionDied
from torchcdk.local import start_zips
from torchcdk.sources.opening import load_spec
from torchcdk.spec import Operation, Output, TypeArgument


def start_with(plan, package, folder):
    with zipfile.ZipFile(folder / "assets.zip", "w") as assets:
        if plan is not None:
            assets.writestr("assets/plan.json", plan)
    return start_zips((*package.function.parts[:-1], folder / "assets.zip"), package.layer.path)


def test_settings_that_link_the_same_parts_have_the_same_source():
    one = {"handler": "object_detector", "engine": "onnxruntime"}
    other = one | {"threshold": 0.9, "model": "/opt/b", "input": {"resize": 9}, "metrics": False}
    specs = load_spec(one), load_spec(other)
    assert len({main_file(spec, s3_client=False) for spec in specs}) == 1
    assert generate_assets(specs[0]) != generate_assets(specs[1])


def test_another_shape_and_other_operations_need_no_compile(workshop, onnx_table):
    settings = """
        engine: onnxruntime
        input: {type: float, shape: [2, 3], divide: 4}
        return: [{name: scores, type: float, nested: true, operations: neg}]
    """
    package = workshop.build(settings, Table())
    assert package.function.parts[:-1] == onnx_table.function.parts[:-1]
    with workshop.start(package) as function:
        reply = function.invoke({"data": [[4, 8, 12], [0, 4, 0]]}).json()
    assert_scores(reply, lambda rows: -Table()(rows), [[1, 2, 3], [0, 1, 0]])


def test_an_operations_arguments_arrive_exactly(libtorch_table, tmp_path):
    def chain(*steps):
        return tuple(
            Operation(name=name, overload=form, arguments=rest) for name, form, rest in steps
        )

    ones = ("ones_like", "", (TypeArgument(type="long"),))
    doubles = ("ones_like", "", (TypeArgument(type="double"),))
    chains = {
        "integer": chain(ones, ("mul", "Scalar", (2**63 - 1,))),
        "real": chain(ones, ("mul", "Scalar", (2.0**24,)), ("add", "Scalar", (1,))),
        "digits": chain(doubles, ("mul", "Scalar", (0.1 + 0.2,))),
        "nan": chain(doubles, ("mul", "Scalar", (torch.nan,)), ("isnan", "", ())),
        "inf": chain(doubles, ("mul", "Scalar", (-torch.inf,)), ("isneginf", "", ())),
        "list": chain(ones, ("sum", "dim_IntList", ((0, 1), False, None))),
    }
    outputs = tuple(Output(name=name, operations=steps) for name, steps in chains.items())
    plan = generate_assets(libtorch_table.spec.model_copy(update={"outputs": outputs}))
    with start_with(plan["assets/plan.json"], libtorch_table, tmp_path) as function:
        reply = function.invoke({"row": [1, 2, 3]}).json()
    assert {name: values[0] for name, values in reply.items()} == {
        "integer": 2**63 - 1,
        "real": (torch.tensor(1) * 2.0**24 + 1).item(),  # as a float, which loses the 1
        "digits": 0.1 + 0.2,
        "nan": True,
        "inf": True,
        "list": 2,
    }


def with_model(**changes):
    return lambda plan: json.dumps(plan | {"models": [plan["models"][0] | changes]})


def with_input(**changes):
    return lambda plan: with_model(inputs=[plan["models"][0]["inputs"][0] | changes])(plan)


FAULTS = {
    "has no assets/plan.json": lambda _: None,
    "is damaged: it is not JSON": lambda plan: json.dumps(plan)[:-9],
    "is damaged: it is not an object": lambda _: "[]",
    'is damaged: it lacks "models"': lambda _: '{"version": 1}',
    'is damaged: "shape" is not a list': with_input(shape=3),
    'is damaged: "type" cannot be "real"': with_input(type="real"),
    'is damaged: "inputs" is empty': with_model(inputs=[]),
    r"newer torchcdk \(plan version 2\)": lambda _: '{"version": 2}',
    "has 2 models": lambda plan: json.dumps(plan | {"models": plan["models"] * 2}),
    'the engine "libtorch", which its main.cpp does not': with_model(engine={"name": "libtorch"}),
    'the decoder "image", which': with_input(encoding="image"),
    'the task "other", which': with_model(task={"name": "other", "step_parameters": None}),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_plan_that_cannot_be_followed_is_named(onnx_table, tmp_path, words):
    plan = FAULTS[words](json.loads(generate_assets(onnx_table.spec)["assets/plan.json"]))
    with (
        start_with(plan, onnx_table, tmp_path) as function,
        pytest.raises(FunctionDied, match=words),
    ):
        function.wait_until_ready()
