"""What PyTorch refuses is an error of that run, and the process lives."""

import pytest
import torch

from tests.builder.engines.onnxruntime.shipping import Functions, exported, parsed, shipped, traced


@pytest.mark.parametrize("export", [traced, exported])
@pytest.mark.parametrize("divide", [torch.floor_divide, torch.remainder, torch.fmod])
def test_a_divisor_of_zero_is_named(export, divide, tmp_path):
    x, y = torch.tensor([9, -7]), torch.tensor([2, 2])
    run = shipped(export(Functions(divide), (x, y)), tmp_path)
    with pytest.raises(Exception, match="integer division by zero"):
        run(x, torch.tensor([2, 0]))
    assert torch.equal(run(x, y)[0], divide(x, y))


@pytest.mark.parametrize("opset", [11, 20])
@pytest.mark.parametrize("name", ["int32", "int64"])
def test_the_lowest_integer_over_minus_one(name, opset, tmp_path):
    dtype = getattr(torch, name)
    inputs = torch.tensor([[torch.iinfo(dtype).min, 5], [-1, -1]], dtype=dtype)
    text = f"g ({name}[2] x, {name}[2] y) => ({name}[2] z) {{ z = %s(x, y) }}"
    with pytest.raises(Exception, match="integer division overflows"):
        shipped(parsed(text % "Div", opset), tmp_path)(*inputs)
    assert shipped(parsed(text % "Mod", opset), tmp_path)(*inputs)[0].tolist() == [0, 0]


def test_a_division_inside_a_branch_inside_a_loop(tmp_path):
    class Net(torch.nn.Module):
        def forward(self, x, y):
            for index in range(y.size(0)):
                if bool(x.sum() > 0):
                    x = x // y[index]
            return x

    x, y = torch.tensor([90, 45]), torch.tensor([2, 3])
    run = shipped(traced(torch.jit.script(Net()), (x, y)), tmp_path)
    assert run(x, y)[0].tolist() == [15, 7]
    with pytest.raises(Exception, match="integer division by zero"):
        run(x, y - 2)


def test_a_divisor_that_is_a_size(tmp_path):
    text = "g (int64[1] x, float[n] y) => (int64[1] z) { n = Shape(y) z = Div(x, n) }"
    with pytest.raises(Exception, match="integer division by zero"):
        shipped(parsed(text), tmp_path)(torch.tensor([1]), torch.ones(0))


@pytest.mark.parametrize("export", [traced, exported])
@pytest.mark.parametrize(
    "look_up",
    [
        torch.embedding,
        lambda table, ids: table.index_select(0, ids),
        lambda table, ids: table.gather(0, ids[None]),
        lambda table, ids: torch.nn.functional.embedding_bag(ids[None], table),
        lambda table, ids: torch.nn.functional.one_hot(ids, 5),
        lambda table, ids: table.scatter(0, ids[None], 1.0).scatter(0, ids[None], table[:1]),
        lambda table, ids: table.scatter_add(0, ids[None], table[:1]),
    ],
    ids=["embedding", "index_select", "gather", "embedding_bag", "one_hot", "scatter", "add"],
)
def test_an_id_outside_the_table(export, look_up, tmp_path):
    table, ids = torch.randn(5, 2), torch.tensor([0, 4])
    run = shipped(export(Functions(look_up), (table, ids)), tmp_path)
    torch.testing.assert_close(run(table, ids)[0], look_up(table, ids))
    for wrong in (ids - 1, ids + 1):
        with pytest.raises(Exception, match=r"out of data bounds|Out of range"):
            run(table, wrong)
