"""Finds the other sets of weights in a checkpoint, such as a moving average's or a teacher's."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import torch

from torchcdk.errors import BuildError

Place = tuple[str, ...]

TOP = "."
"""The name of the set that lies under no key and has no prefix."""
_SHOWN_SETS = 6


def sets_in(value: object, place: Place = ()) -> Iterator[tuple[Place, list[torch.Tensor]]]:
    """Each dict or list that holds tensors, but for an optimizer's state."""
    if isinstance(value, Mapping) and "param_groups" not in value:
        items = [(str(key), item) for key, item in value.items()]
    elif isinstance(value, list | tuple):
        items = [(str(key), item) for key, item in enumerate(value)]
    else:
        return
    if tensors := [item for _, item in items if isinstance(item, torch.Tensor)]:
        yield place, tensors
    for key, item in items:
        yield from sets_in(item, (*place, key))


def rivals(checkpoint: object, taken: Place) -> list[Place]:
    """The sets with most of the taken one's shapes, and other values.

    An average often leaves the buffers out.
    """
    sets = dict(sets_in(checkpoint))
    own = sets.pop(taken)
    shapes = Counter(tensor.shape for tensor in own)
    return [
        place
        for place, other in sets.items()
        if _size(shapes & Counter(t.shape for t in other)) * 2 > _size(shapes)
        and differ(own, other)
    ]


def differ(one: Sequence[object], other: Sequence[object]) -> bool:
    """Single numbers, such as an average's count of steps, are left out."""
    left, right = (
        [item for item in side if isinstance(item, torch.Tensor) and item.dim()]
        for side in (one, other)
    )
    return len(left) != len(right) or not all(map(torch.equal, left, right))


def prefixes(names: Iterable[str], wanted: Collection[str]) -> list[str]:
    """Each prefix under which `names` has all of `wanted`, in the order of `names`."""
    known, first = dict.fromkeys(names), next(iter(wanted), None)
    found = [name.removesuffix(first) for name in known if first and name.endswith(first)]
    return [prefix for prefix in found if all(prefix + name in known for name in wanted)]


def several_sets(file: str, names: Iterable[str]) -> BuildError:
    """A name is a place or a prefix, with dots."""
    keys = [f"`weights: {name.strip('.') or TOP}`" for name in names][:_SHOWN_SETS]
    return BuildError(
        f"{file} holds several sets of weights that differ, and nothing says which to serve. "
        f"Write {' or '.join(keys)} in the settings."
    )


def _size(shapes: Counter[torch.Size]) -> int:
    return sum(math.prod(shape) * count for shape, count in shapes.items())
