"""The checks alone, uncompiled. test_compiled_faults.py has them in a compiled program."""

import pytest
import torch
from torch.nn import functional

from torchcdk.builder.engines.libtorch.aoti_values import add_value_checks


class Net(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


@pytest.mark.parametrize(
    ("function", "bad", "cause"),
    [
        (lambda x: functional.embedding(x, torch.eye(5)), 5, r"embedding table \(0 to 4\)"),
        (lambda x: torch.eye(5).index_select(1, x), -1, r"index_select \(0 to 4\)"),
        (lambda x: functional.one_hot(x, 5), 5, r"one_hot \(0 to 4\)"),
        (lambda x: torch.div(x - 9, x, rounding_mode="trunc"), 0, "remainder by zero"),
        (lambda x: (x + 9).remainder_(x), 0, "remainder by zero"),
    ],
)
def test_a_bad_value_is_named_and_good_ones_pass(function, bad, cause):
    good = torch.tensor([1, 4, 2])
    graph = torch.export.export(Net(function), (good,)).graph_module
    add_value_checks(graph)
    assert torch.equal(graph(good)[0], function(good))
    with pytest.raises(RuntimeError, match=cause):
        graph(torch.tensor([1, bad, 2]))


def test_floats_may_be_divided_by_zero():
    x = torch.tensor([0, 2])
    graph = torch.export.export(Net(lambda x: (x + 1) / x), (x,)).graph_module
    add_value_checks(graph)
    assert graph(x)[0].tolist() == [torch.inf, 1.5]
