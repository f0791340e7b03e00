"""Operators that ONNX Runtime has only for other types than the model's."""

import pytest
import torch
from torch import nn
from torch.nn import functional

from tests.builder.engines.onnxruntime.shipping import (
    Functions,
    assert_same,
    exported,
    parsed,
    shipped,
    traced,
)
from torchcdk.builder.engines.onnxruntime.rewrites import rewrite_model


@pytest.mark.parametrize("export", [traced, exported])
def test_functions_of_doubles(export, tmp_path):
    functions = {
        "cos": lambda x, y: y.cos(),
        "tan": lambda x, y: y.tan(),
        "asin": lambda x, y: x.asin(),
        "acos": lambda x, y: x.acos(),
        "atan": lambda x, y: y.atan(),
        "atan2": torch.atan2,
        "erf": lambda x, y: x.erf(),
        "gelu": lambda x, y: functional.gelu(y),
        "elu": lambda x, y: functional.elu(y),
        "leaky": lambda x, y: functional.leaky_relu(y),
        "prelu": lambda x, y: functional.prelu(y, x[1:2]),
        "selu": lambda x, y: functional.selu(y),
        "hardswish": lambda x, y: functional.hardswish(y) + functional.hardsigmoid(y),
        "softplus": lambda x, y: functional.softplus(y),
    }
    if export is exported:
        functions |= {
            "sinh": lambda x, y: x.sinh(),
            "cosh": lambda x, y: x.cosh(),
            "asinh": lambda x, y: y.asinh(),
            "acosh": lambda x, y: y.acosh(),
            "atanh": lambda x, y: x.atanh(),
        }
    x = torch.tensor([-1, -0.3, 0, 1 - 1e-9, 1, 2], dtype=torch.float64)
    y = torch.tensor([-2, 0, 0.5, 1, 30, 1_700_000_000.25], dtype=torch.float64)
    model = Functions(*functions.values())
    run = shipped(export(model, (x, y)), tmp_path)
    for name, actual, expected in zip(functions, run(x, y), model(x, y), strict=True):
        assert_same(actual, expected, rtol=2e-6, atol=1e-12, name=name)


def test_a_table_of_positions_that_is_made_in_double(tmp_path):
    angles, x = torch.arange(500, dtype=torch.float64) * 1000.1, torch.zeros(500)
    model = Functions(lambda x, y: x + angles.cos().float())
    assert_same(shipped(traced(model, (x, x)), tmp_path)(x, x)[0], model(x, x)[0], atol=1e-6)


def test_a_convolution_of_doubles_is_a_doubt_if_the_request_has_the_digits(tmp_path):
    layer, x = nn.Conv1d(1, 2, 2).double().requires_grad_(False), torch.randn(1, 1, 5)
    model = Functions(lambda x, y: layer(x.double()))
    assert_same(shipped(traced(model, (x, x)), tmp_path)(x, x)[0], layer(x.double()), atol=1e-6)
    (doubt,) = rewrite_model(traced(layer, [x.double()]))
    assert "no Conv for double" in doubt


@pytest.mark.parametrize(("name", "dtype"), [("bool", torch.bool), ("int16", torch.int16)])
def test_small_types_are_widened(name, dtype, tmp_path):
    graph = parsed(
        f"g (bool[2] c, {name}[2] x, {name}[2] y) => ({name}[2] z) {{ z = Where(c, x, y) }}"
    )
    inputs = torch.tensor([True, False]), *torch.tensor([[-300, 1], [0, 0]]).to(dtype)
    assert torch.equal(shipped(graph, tmp_path)(*inputs)[0], torch.where(*inputs))
