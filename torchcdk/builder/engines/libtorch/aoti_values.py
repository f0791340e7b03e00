"""Puts into a graph the checks of ids and divisors that PyTorch makes and Inductor leaves out.

Without them a negative id counts from the end, `one_hot` gives a row of zeros, and an integer
division ends the process. Inductor's own kernels check the indexes of `gather` and `x[ids]`.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import fx

_DIVISIONS = {
    *("div", "divide", "floor_divide", "floordiv", "ifloordiv"),
    *("fmod", "remainder", "mod", "imod"),
}
_ALONG_AN_AXIS = {
    *("index_select", "index_add", "index_copy", "index_reduce"),
    *("scatter", "scatter_add", "scatter_reduce"),
}


def add_value_checks(root: fx.GraphModule) -> None:
    """Also in the graphs below `root`, such as the branches of a `torch.cond`."""
    for module in root.modules():
        if isinstance(module, fx.GraphModule):
            for node in list(module.graph.nodes):
                if isinstance(node.target, torch._ops.OpOverload):
                    _add_check(node, node.target._opname.strip("_"))
            module.recompile()


def _add_check(node: fx.Node, name: str) -> None:
    def check(place: int, function: Callable[..., torch.Tensor], *arguments: Any) -> None:
        with node.graph.inserting_before(node):
            node.update_arg(place, node.graph.call_function(function, arguments))

    if name in ("embedding", "embedding_bag"):
        check(1, _checked_along, node.args[0], 0, node.args[1], "the embedding table")
    elif name in _ALONG_AN_AXIS:
        check(2, _checked_along, *node.args[:3], f"the axis of {name}")
    elif name == "one_hot" and len(node.args) > 1 and node.args[1] != -1:
        check(0, _checked_ids, *node.args, "the classes of one_hot")
    elif name in _DIVISIONS and _divides_by_varying_integers(node):
        check(1, _checked_divisor, *node.args[:2])


def _divides_by_varying_integers(node: Any) -> bool:
    dtype, divisor = node.meta["val"].dtype, node.args[1]
    takes_tensor = node.target._schema.arguments[1].type.kind() == "TensorType"
    is_integer = not (dtype.is_floating_point or dtype.is_complex)
    return is_integer and takes_tensor and isinstance(divisor, fx.Node)


def _checked_along(table: torch.Tensor, axis: int, ids: torch.Tensor, what: str) -> torch.Tensor:
    return _checked_ids(ids, table.shape[axis] if table.dim() else 1, what)


def _checked_ids(ids: torch.Tensor, count: int, what: str) -> torch.Tensor:
    span = f" (0 to {count - 1})" if isinstance(count, int) else ""
    inside = (ids >= 0) & (ids < count)
    torch._assert_async(inside.all(), f"An index is out of bounds for {what}{span}.")
    # The kernels may run in any order. This keeps their own, vaguer check from speaking first.
    return torch.where(inside, ids, 0)


def _checked_divisor(dividend: torch.Tensor | int, divisor: torch.Tensor | int) -> torch.Tensor:
    dtype = torch.result_type(dividend, divisor)
    dividend, divisor = _tensor(dividend, dtype), _tensor(divisor, dtype)
    unsafe = divisor == 0
    torch._assert_async(~unsafe.any(), "An integer division or remainder by zero.")
    if dtype.is_signed:
        # The CPU traps on the least integer over -1. Over 1 it gives the same, wrapped, result.
        unsafe = unsafe | ((dividend == torch.iinfo(dtype).min) & (divisor == -1))
    return torch.where(unsafe, 1, divisor)


def _tensor(value: torch.Tensor | int, dtype: torch.dtype) -> torch.Tensor:
    return (
        value.to(dtype) if isinstance(value, torch.Tensor) else torch.full((), value, dtype=dtype)
    )
