"""A model's own `raise` and `assert`, which no graph holds."""

import pytest
import torch
from torch import nn

from tests.support.layers import settings
from torchcdk.builder.engines.onnxruntime.checks.in_program import checks_in_program
from torchcdk.builder.engines.onnxruntime.checks.in_script import checks_in_script

BODIES_ON_VALUES = [
    "assert x.min() >= 0",
    "torch._assert(x.min() >= 0, 'negative')",
    "if float(x[0, 0]) == 9.5:\n        raise ValueError('no')",
    "assert len(x[x < 0]) == 0",
    "assert x.nonzero().size(0) < 3",
    "for row in x:\n        if row.sum() > 5 and x.size(0) > 1:\n            assert False",
    "if x.sum() > 0:\n        assert x.size(0) > 1",
    "bad: List[int] = []\n    if x.sum() > 0:\n        bad.append(1)\n    assert len(bad) == 0",
    "seen = torch.zeros(2)\n    seen[0] = x.sum()\n    assert seen.sum() < 9",
    "last = 0.0\n    for row in x:\n        assert last < 9\n        last = float(row[0])",
]
BODIES_ON_SIZES = [
    "assert x.dim() == 2 and x.dtype == torch.float32",
    "assert (x * 2).shape[1] == 4",
    "assert x[x > 0].dim() == 1",
    "assert torch.ones_like(x).sum() > 0",
    "if x.sum() > 0:\n        x = x * 2\n    assert x.size(1) == 4",
]


@pytest.mark.parametrize("body", BODIES_ON_VALUES + BODIES_ON_SIZES)
def test_what_a_scripts_check_depends_on(body):
    module = torch.jit.script(type("Net", (nn.Module,), {})())
    module.define(f"def forward(self, x):\n    {body}\n    return x\n")
    found = checks_in_script(module.eval(), [0])
    assert [check.on_values for check in found] == [body in BODIES_ON_VALUES]


class Program(nn.Module):
    def __init__(self, check):
        super().__init__()
        self.check = check

    def forward(self, x):
        checked = self.check(x)
        x = x if checked is None else checked
        return x[x > 0].sum() + x.nonzero().sum()


def without_gradients(x):
    with torch.no_grad():
        torch._assert_async(x.max() < 9, "too large")
        return x + 1


@pytest.mark.parametrize(
    ("check", "is_lost"),
    [
        (lambda x: None, False),
        (lambda x: torch._check_tensor_all(torch.arange(x.size(0)) >= 0), False),
        (lambda x: torch._assert_async(x.min() >= 0, "negative"), True),
        (lambda x: torch._check(x.long().max().item() < 9), True),
        (lambda x: torch._check(x[x < 0].numel() <= 2), True),
        (without_gradients, True),
    ],
)
def test_what_a_programs_check_depends_on(check, is_lost, tmp_path):
    program = torch.export.export(Program(check), (torch.ones(2, 4),))
    torch.export.save(program, tmp_path / "net.pt2")
    found = checks_in_program(torch.export.load(tmp_path / "net.pt2"))
    assert any(one.on_values for one in found) == is_lost


class Guarded(nn.Module):
    def __init__(self, *, strict=False, fewest=1):
        super().__init__()
        self.strict, self.fewest = strict, fewest
        self.norm, self.lstm = nn.BatchNorm1d(4), nn.LSTM(4, 2)
        self.places = nn.Embedding(40, 4)

    def forward(self, x):
        if (self.strict or self.training) and bool((x > 1e6).any()):
            raise ValueError("A reading is off the scale")
        assert x.size(1) == 4
        assert x.size(0) <= 40, "The table of places is too short"
        assert x.size(0) >= self.fewest, f"Send {self.fewest} rows or more"
        x = self.norm(x) + self.places(torch.arange(x.size(0)))
        return self.lstm(x[:, None])[0]


@pytest.mark.parametrize(
    ("model", "shape", "named"),
    [
        (Guarded(), "[n, 4]", None),
        (Guarded(strict=True), "[n, 4]", '"A reading is off the scale"'),
        (Guarded(fewest=3), "[n, 4]", 'Send 3 rows or more" for float [1, 4]'),
        (Guarded(fewest=3), "[5, 4]", None),
    ],
)
def test_only_a_check_that_would_be_missed_is_a_doubt(bench, model, shape, named):
    doubts = bench.build(settings(shape, engine="onnxruntime"), model).doubts
    assert list(doubts) == ["lost_checks"] * bool(named)
    assert not named or named in doubts["lost_checks"]
