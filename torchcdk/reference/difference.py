"""The one measure of how far a model's output lies from the right one."""

import math
from collections.abc import Iterable

import torch

_ROUNDING = {torch.float16: 0.01, torch.bfloat16: 0.08}
_FLOAT_ROUNDING = 0.001


def rounding_of(dtypes: Iterable[torch.dtype]) -> float:
    """The difference that the precision of a model with these types explains.

    The same arithmetic in another order, as in a trace or a larger batch, gets a tenth of it.
    """
    return max([_FLOAT_ROUNDING, *(_ROUNDING.get(dtype, 0) for dtype in dtypes)])


def size_of(*tensors: torch.Tensor) -> float:
    """The largest finite value, whatever its sign."""
    sizes = (_wide(tensor).abs().nan_to_num(0, 0).max() for tensor in tensors if tensor.numel())
    return float(max(sizes, default=0))


def difference(
    expected: torch.Tensor, actual: torch.Tensor, size: float | torch.Tensor | None = None
) -> float:
    """The largest, over `size`, which is `expected`'s own unless given for all or for each value.

    NaN matches only NaN. It is infinite for another shape or type, and for integers that differ.
    """
    if expected.shape != actual.shape or expected.dtype != actual.dtype:
        return math.inf
    if torch.equal(expected, actual):
        return 0
    if not (expected.is_floating_point() or expected.is_complex()):
        return math.inf
    expected, actual = _wide(expected), _wide(actual)
    errors = (expected - actual).abs() / (size_of(expected) if size is None else size)
    equal = (expected == actual) | (expected.isnan() & actual.isnan())
    return float(errors.masked_fill(equal, 0).nan_to_num(math.inf, math.inf).max())


def _wide(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.detach().to(torch.complex128 if tensor.is_complex() else torch.float64)
