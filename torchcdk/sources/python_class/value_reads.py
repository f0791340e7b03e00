"""Finds where a class's Python decides on its inputs' values, which a trace fixes for good."""

import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree

from torchcdk.doubts import Doubt
from torchcdk.reference.tensors import Tensors, copies
from torchcdk.sources.python_class.size_reads import Place

_READS = {
    *("__bool__", "__float__", "__index__", "__int__", "allclose", "equal", "is_nonzero"),
    *("item", "numpy", "tolist"),
}


class _Following(TorchFunctionMode):
    def __init__(self, inputs: Tensors) -> None:
        super().__init__()
        self._derived = {id(tensor): tensor for tensor in inputs}
        self.places: set[Place] = set()

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if any(id(leaf) in self._derived for leaf in pytree.tree_leaves((args, kwargs))):
            made = pytree.tree_leaves(result)
            self._derived |= {id(leaf): leaf for leaf in made if torch.is_tensor(leaf)}
            if getattr(func, "__name__", "") in _READS:
                caller = inspect.stack(0)[1]
                self.places.add((caller.filename, caller.lineno))
        return result


def fixed_values(model: torch.nn.Module, inputs: Tensors, warned: set[Place]) -> Iterator[Doubt]:
    """The tracer also warns of sizes and constants, and libraries skip their reads under it.

    So a line counts only if the tracer warned of it, and a plain run reads a value there.
    """
    given = copies(inputs)
    with torch.no_grad(), _Following(given) as following:
        model(*given)
    if places := sorted(warned & following.places):
        lines = ", ".join(f"{Path(file).name}:{line}" for file, line in places)
        yield Doubt(
            "traced_branch",
            f"The class had to be traced, but its code reads the request's values at {lines}. A "
            "trace keeps only what one input did there, and no `raise` or `assert`. Make the "
            "class work with torch.jit.script, or decide with tensors, as torch.where does.",
        )
