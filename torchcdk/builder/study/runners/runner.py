"""One way to call a model of any format, and to name what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch.utils import _pytree as pytree

from torchcdk.doubts import Doubt
from torchcdk.reference.difference import rounding_of
from torchcdk.reference.tensors import Outputs, Tensors, copies, flatten

_INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


@dataclass(frozen=True)
class Parameter:
    """What a model declares of one input."""

    name: str
    dtype: torch.dtype | None = None
    shape: tuple[int, ...] | None = None
    """-1 for a size that varies."""
    optional: bool = False
    other_type: str | None = None
    """Its type, if it takes no tensor."""
    bounds: tuple[tuple[int, int | None], ...] = ()
    """The least and the greatest size on each axis, if the model says. Of an int, its value."""
    notable: tuple[int, ...] = ()
    """Of an int, the values at which the model's own conditions turn."""
    takes_none: bool = False
    is_read: bool = True
    """False if the model is seen to ignore it."""


class Step(NamedTuple):
    """A tensor inside a model."""

    size: int
    checksum: int
    """The sum of its elements' bits, which is the same in any order."""


def step_of(tensor: torch.Tensor) -> Step:
    flat = (tensor.int_repr() if tensor.is_quantized else tensor).contiguous().reshape(-1)
    return Step(flat.numel(), int(flat.view(_INTEGERS[flat.element_size()]).sum()))


class Runner(ABC):
    parameters: Sequence[Parameter] = ()
    positions: Sequence[int] | None = None
    """The parameter that each input goes to, where some are left at their defaults."""
    float_types: frozenset[torch.dtype] = frozenset()
    """Those that the model is known to compute in."""

    def __call__(self, inputs: Tensors) -> Outputs:
        """Copies both ways, because a model may write to its inputs or return its own state."""
        with torch.no_grad():
            result = self.forward(copies(inputs))
            self.float_types |= {
                leaf.dtype
                for leaf in pytree.tree_leaves((list(inputs), result))
                if torch.is_tensor(leaf)
            }
            return {name: tensor.clone() for name, tensor in flatten(result)}

    def attempt(self, inputs: Tensors) -> Outputs:
        """Empty if the model fails."""
        try:
            return self(inputs)
        except Exception:
            return {}

    @abstractmethod
    def forward(self, inputs: Tensors) -> object: ...

    def size_hints(self) -> list[int]:
        """Numbers in the model that may be the sizes of its inputs."""
        return []

    @property
    def rounding(self) -> float:
        """The error, over an output's own size, that the model's precision explains."""
        return rounding_of(self.float_types)

    @property
    def reordering(self) -> float:
        """The part of that which the same arithmetic in another order explains."""
        return self.rounding / 10

    def steps(self, inputs: Tensors) -> list[Step] | None:
        """Each tensor that comes from the inputs' values. None if not all of them can be seen."""
        return None

    def bounded_outputs(self, inputs: Tensors) -> set[str]:
        """Those that may come from a softmax, a sigmoid or the like, with no linear layer after."""
        return set(self(inputs))

    def state(self) -> Outputs | None:
        """A copy of the tensors that a call might change. None for a format that has none."""
        return None

    def doubts(self) -> list[Doubt]:
        """Those about the way in which the model was saved."""
        return []

    def after_fork(self) -> None:  # noqa: B027
        """Lets go of threads that only the parent process has."""
