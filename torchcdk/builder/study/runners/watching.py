"""Follows a request's values through the ATen operators of a PyTorch model."""

from collections.abc import Callable
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

from torchcdk.builder.study.runners.runner import Runner, Step, step_of
from torchcdk.reference.tensors import Tensors, flatten

_BOUNDING = {"sigmoid", "hardsigmoid", "_softmax", "_safe_softmax", "reciprocal", "exp", "erf"}
_BOUNDING |= {"clamp", "hardtanh"}
_LINEAR = {"addmm", "mm", "bmm", "baddbmm", "addmv", "mv", "dot", "linear", "convolution"}
_LINEAR |= {"linear_dynamic", "embedding", "log"}

Watcher = Callable[[str, list[torch.Tensor], list[torch.Tensor]], None]
"""Hears of each operator's name, the tensors that it took and those that it gave."""


class _Watching(TorchDispatchMode):
    def __init__(self, watcher: Watcher) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._watcher = watcher

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Nothing here is compiled, and the guard's import of Dynamo takes over a second."""
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        name = func.overloadpacket.__name__.removesuffix("_")
        self._watcher(name, _tensors((args, kwargs)), _tensors(result))
        return result


def _tensors(value: object) -> list[torch.Tensor]:
    return [leaf for leaf in pytree.tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def _memory(tensor: torch.Tensor) -> StorageWeakRef:
    """Views share it, so a write into one shows in the others."""
    return StorageWeakRef(tensor.untyped_storage())


def steps(model: Runner, inputs: Tensors) -> list[Step] | None:
    copies = [tensor.clone() for tensor in inputs]
    derived = set(map(_memory, copies))
    seen: list[Step | None] = []

    def watch(name: str, taken: list[torch.Tensor], given: list[torch.Tensor]) -> None:
        used = [tensor for tensor in taken if _memory(tensor) in derived]
        if not used or name.startswith("new_") or name.endswith("_like"):
            return
        # An operator that gives no tensor hands a value to code that may branch on it.
        seen.extend(map(step_of, used) if given else [None])
        derived.update(map(_memory, given))

    with torch.no_grad(), _Watching(watch):
        result = model.forward(copies)
    known = [step for step in seen if step]
    return known + [step_of(t) for _, t in flatten(result)] if len(known) == len(seen) else None


def bounded_outputs(model: Runner, inputs: Tensors) -> set[str]:
    bounded: set[StorageWeakRef] = set()

    def watch(name: str, taken: list[torch.Tensor], given: list[torch.Tensor]) -> None:
        inherits = name not in _LINEAR and any(_memory(tensor) in bounded for tensor in taken)
        change = bounded.update if name in _BOUNDING or inherits else bounded.difference_update
        change(map(_memory, given))

    copies = [tensor.clone() for tensor in inputs]
    with torch.no_grad(), _Watching(watch):
        outputs = dict(flatten(model.forward(copies)))
    return {name for name, tensor in outputs.items() if _memory(tensor) in bounded}
