"""Finds the other sets of weights in a checkpoint, such as a moving average's or a teacher's."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping

import torch

Place = tuple[str, ...]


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


def rivals(checkpoint: object, taken: Place) -> list[str]:
    """The sets with most of the taken one's shapes. An average often leaves the buffers out."""
    shapes = {place: Counter(t.shape for t in tensors) for place, tensors in sets_in(checkpoint)}
    own = shapes.pop(taken)
    return [shown(place) for place, other in shapes.items() if _size(own & other) * 2 > _size(own)]


def prefixes(names: Iterable[str], wanted: Collection[str]) -> list[str]:
    """Each prefix under which `names` has all of `wanted`, in the order of `names`."""
    known, first = dict.fromkeys(names), next(iter(wanted), None)
    found = [name.removesuffix(first) for name in known if first and name.endswith(first)]
    return [prefix for prefix in found if all(prefix + name in known for name in wanted)]


def shown(place: Place) -> str:
    return f'"{".".join(place)}"' if place else "the top level"


def shown_prefix(prefix: str) -> str:
    return f'"{prefix}*"' if prefix else "the names with no prefix"


def choice(file: str, taken: str, others: Iterable[str]) -> str:
    return (
        f"{file} holds several sets of weights. The build took {taken}, and left "
        f"{' and '.join(others)}. To serve another set, save it in a file of its own."
    )


def _size(shapes: Counter[torch.Size]) -> int:
    return sum(math.prod(shape) * count for shape, count in shapes.items())
