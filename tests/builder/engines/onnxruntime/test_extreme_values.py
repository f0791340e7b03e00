"""Operators on both exporters, after the optimiser, at the values where kernels go wrong."""

from math import inf, nan

import pytest
import torch
from torch.nn import functional

from tests.builder.engines.onnxruntime.shipping import (
    Functions,
    assert_same,
    exported,
    shipped,
    traced,
)

pytestmark = pytest.mark.parametrize("export", [traced, exported])


def compare(export, folder, functions, pairs, **bounds):
    model = Functions(*functions.values())
    run = shipped(export(model, pairs[0]), folder)
    for pair in pairs:
        for name, actual, expected in zip(functions, run(*pair), model(*pair), strict=True):
            assert_same(actual, expected, name=name, **bounds)


def noise(seed):
    return torch.randn(4, 8, generator=torch.Generator().manual_seed(seed))


def spelled_out_norm(x):
    deviation = x - x.mean(-1, keepdim=True)
    return deviation / (deviation.pow(2).mean(-1, keepdim=True) + 1e-5).sqrt()


def test_norms_far_from_zero(export, tmp_path):
    weight, bias = noise(2)[:2]
    functions = {
        "layer": lambda x, y: functional.layer_norm(x, (8,)),
        "two axes": lambda x, y: functional.layer_norm(x, (4, 8)),
        "skip": lambda x, y: functional.layer_norm(x[None] + y[None], (8,), weight, bias),
        "spelled out": lambda x, y: spelled_out_norm(y) * weight + bias,
        "instance": lambda x, y: functional.instance_norm(x[None]),
        "group": lambda x, y: functional.group_norm(x[None], 2),
        "std": lambda x, y: x.std(1),
    }
    compare(export, tmp_path, functions, [(noise(0) / 4 + 1013, noise(1) / 4 + 500)], atol=3e-3)


def test_wide_integers(export, tmp_path):
    functions = {
        "maximum": torch.maximum,
        "minimum": torch.minimum,
        "max": lambda x, y: x.max(1).values,
        "min of all": lambda x, y: x.min(),
        "amax": lambda x, y: x.amax(0, keepdim=True),
        "argmax": lambda x, y: x.argmax(1),
        "clamp": lambda x, y: x.clamp(0, 100),
        "clamp above": lambda x, y: x.clamp(max=100),
        "relu": lambda x, y: x.relu(),
        "sign": lambda x, y: x.sign(),
        "sum": lambda x, y: x.abs().sum(1),
        "fmod": torch.fmod,
        "remainder": torch.remainder,
        "floor": lambda x, y: x // y,
        "floor of int32": lambda x, y: x.int() // 7,
        "trunc": lambda x, y: x.div(y, rounding_mode="trunc"),
        "power": lambda x, y: (x % 4) ** (y % 40),
        "shift": lambda x, y: x >> 3,
        "sort": lambda x, y: x.sort().values,
        "any": lambda x, y: (-x.abs()).any(1),
    }
    generator = torch.Generator().manual_seed(0)
    pairs = [
        [torch.randint(-(2**bits), 2**bits, (4, 8), generator=generator) | 1 for bits in sizes]
        for sizes in ((32, 32), (59, 10), (62, 62))
    ]
    near = [2**56 + torch.randperm(32, generator=generator).view(4, 8) for _ in range(2)]
    compare(export, tmp_path, functions, [*pairs, near])


def test_small_results_keep_their_digits(export, tmp_path):
    functions = {
        "logsigmoid": lambda x, y: functional.logsigmoid(x * 10),
        "logsigmoid of double": lambda x, y: functional.logsigmoid(x.double()),
        "sigmoid": lambda x, y: x.sigmoid(),
        "guarded log": lambda x, y: (x.sigmoid() * 1e-3 + 1e-12).log(),
        "log of softmax": lambda x, y: (x * 1.5).softmax(0).log(),
        "softplus": lambda x, y: functional.softplus(x),
        "log1p": lambda x, y: y.log1p(),
    }
    if export is exported:
        functions["expm1"] = lambda x, y: y.expm1()
        functions["logaddexp"] = lambda x, y: torch.logaddexp(x * 10, x * 11)
    x = torch.tensor([-60.0, -20, -17, -1, 0, 0.25, 3, 3])
    y = torch.tensor([-0.9, -1e-4, -1e-9, 0, 1e-20, 1e-7, 0.4, 50])
    compare(export, tmp_path, functions, [(x, y)], rtol=1e-3, atol=1e-37)


def test_float_division_and_angles(export, tmp_path):
    functions = {
        "floor": lambda x, y: x // y,
        "floor by a number": lambda x, y: x // 0.1,
        "remainder": torch.remainder,
        "trunc": lambda x, y: x.div(y, rounding_mode="trunc"),
        "atan2": torch.atan2,
        "cosine": lambda x, y: functional.cosine_similarity(x[:3] * 1e-6, y[:3] * 1e-6, 0),
    }
    x = torch.tensor([1.0, -7.5, 3, 1e6, 0, 0, 2, 1e25])
    y = torch.tensor([0.1, 2, -2, 0.3, -1, 0, 0, 3])
    compare(export, tmp_path, functions, [(x, y)])


def test_nan_and_infinity_are_kept(export, tmp_path):
    functions = {
        "pool": lambda x, y: functional.max_pool2d(x[None, None], 3, 2, 1),
        "pool in 1d": lambda x, y: functional.max_pool1d(x[None], 2),
        "global pool": lambda x, y: functional.adaptive_max_pool2d(x[None, None], 1),
        "max": lambda x, y: x.max(1).values,
        "amin": lambda x, y: x.amin(0),
        "argmax": lambda x, y: x.argmax(1),
        "argmin": lambda x, y: x.argmin(1),
        "topk": lambda x, y: x.topk(3).values,
        "maximum": torch.maximum,
        "relu": lambda x, y: x.relu(),
        "clamp": lambda x, y: x.clamp(min=0.5),
        "sign": lambda x, y: x.sign(),
        "erf": lambda x, y: x.erf(),
        "softshrink": lambda x, y: functional.softshrink(x),
    }
    pairs = []
    for value in (nan, inf, -inf):
        x = noise(0)
        x[0, 0] = x[1, 2:4] = x[2, 7] = value
        pairs.append((x, noise(1)))
    compare(export, tmp_path, functions, pairs)


def test_a_nan_made_from_integers_is_kept(export, tmp_path):
    functions = {"max": lambda x, y: (x / y).amax(1), "root": lambda x, y: (x - 1.0).sqrt().amin(1)}
    pair = torch.tensor([[1, 0, 3], [1, 2, 3]]), torch.tensor([[1, 0, 1], [1, 1, 1]])
    compare(export, tmp_path, functions, [pair])
