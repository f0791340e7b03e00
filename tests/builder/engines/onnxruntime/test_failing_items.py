"""What PyTorch refuses is an error of that run, and the process lives."""

import pytest
import torch

from tests.builder.engines.onnxruntime.shipping import Functions, exported, parsed, shipped, traced


def each_with_its_row(export, functions, x, rows, folder):
    """One graph for them all, since an export takes far longer than a run."""
    model = Functions(*(lambda x, y, n=n: functions[n](x, y[n]) for n in range(len(functions))))
    run = shipped(export(model, (x, rows)), folder)
    torch.testing.assert_close(run(x, rows), list(model(x, rows)))
    return run


def spoiled(rows, place, values):
    return rows.index_copy(0, torch.tensor(place), torch.tensor([values]))


@pytest.mark.parametrize("export", [traced, exported])
def test_a_divisor_of_zero_is_named(export, tmp_path):
    divisions = [torch.floor_divide, torch.remainder, torch.fmod]
    x, y = torch.tensor([9, -7]), torch.full((len(divisions), 2), 2)
    run = each_with_its_row(export, divisions, x, y, tmp_path)
    for place, divide in enumerate(divisions):
        with pytest.raises(Exception, match="integer division by zero"):
            run(x, spoiled(y, place, [2, 0]))
        assert torch.equal(run(x, y)[place], divide(x, y[place]))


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


LOOK_UPS = [
    torch.embedding,
    lambda table, ids: table.index_select(0, ids),
    lambda table, ids: table.gather(0, ids[None]),
    lambda table, ids: torch.nn.functional.embedding_bag(ids[None], table),
    lambda table, ids: torch.nn.functional.one_hot(ids, 5),
    lambda table, ids: table.scatter(0, ids[None], 1.0).scatter(0, ids[None], table[:1]),
    lambda table, ids: table.scatter_add(0, ids[None], table[:1]),
]


@pytest.mark.parametrize("export", [traced, exported])
def test_an_id_outside_the_table(export, tmp_path):
    table, ids = torch.randn(5, 2), torch.tensor([[0, 4]] * len(LOOK_UPS))
    run = each_with_its_row(export, LOOK_UPS, table, ids, tmp_path)
    for place in range(len(LOOK_UPS)):
        for wrong in ([-1, 3], [1, 5]):
            with pytest.raises(Exception, match=r"out of data bounds|Out of range"):
                run(table, spoiled(ids, place, wrong))
