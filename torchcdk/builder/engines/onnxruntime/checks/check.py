"""One of a model's own checks, and what its outcome depends on."""

from dataclasses import dataclass
from enum import Flag, auto

MAKE_FROM_SIZES = {
    *("empty_like", "full_like", "ones_like", "zeros_like"),
    *("new_empty", "new_full", "new_ones", "new_zeros"),
}
"""Operators that take nothing from their first argument's values."""


class Dependence(Flag):
    NEITHER = 0
    VALUES = auto()
    """It depends on a request's values."""
    SHAPE = auto()
    """A tensor or a list whose size does, such as `x[x > 0]`."""
    COUNT = auto()
    """It depends on such a size."""


@dataclass(frozen=True)
class Check:
    message: str
    """With `{}` for what is filled in."""
    on_values: bool
    """Otherwise only the sizes of the inputs can make it fail."""
    numbers: frozenset[int] = frozenset()
    """Those that it compares sizes with."""
