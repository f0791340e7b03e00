import io

import pytest
import torch
from torch.export import Dim

from torchcdk.builder.study.runners.program_bounds import size_bounds

FREE = {0: Dim.AUTO, 1: Dim.AUTO}


class Net(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.scale = torch.nn.Parameter(torch.ones(1))

    def forward(self, inputs):
        return self.function(*inputs) * self.scale


def bounds(function, shapes, axes):
    inputs, file = [torch.ones(shape) for shape in shapes], io.BytesIO()
    torch.export.save(torch.export.export(Net(function), (inputs,), dynamic_shapes=(axes,)), file)
    return size_bounds(torch.export.load(file))


@pytest.mark.parametrize(
    ("function", "least"),
    [
        (lambda x: x.mean(1), 1),
        (lambda x: x[:, 0] + x[:, -1], 1),
        (lambda x: x.squeeze(), 1),
        (lambda x: torch.ones(64)[: x.shape[1]] + x, 1),
        (lambda x: x[:, 1], 2),
        (lambda x: x[:, -2:], 2),
        (lambda x: x.topk(2).values, 2),
        (lambda x: x[:, -8:], 8),
    ],
)
def test_the_least_size_is_what_the_program_needs(function, least):
    [[rows, (found, _)]] = bounds(function, [(4, 32)], [FREE])
    assert (rows, found) == ((1, None), least)


def test_fixed_stated_and_derived_sizes():
    rows, width = Dim("rows", max=9), Dim("width", min=5, max=7)
    found = bounds(
        lambda x, y: x.sum() + y.sum(), [(4, 3), (8, 6)], [{0: rows}, {0: 2 * rows, 1: width}]
    )
    assert found == [[(1, 9), (3, 3)], [(2, 18), (5, 7)]]
