"""Made-up values for a request, the same at every build."""

import itertools
from enum import Enum, auto

import torch
from PIL import Image

from torchcdk.container.model.runner import DTYPES
from torchcdk.container.model.samples import Sample, Value
from torchcdk.fitting.sizes import Sizes, shape_at
from torchcdk.spec import Input, Spec

_TEXTS = (
    "The film was a delight from the first scene to the last, and I would gladly see it again.",
    "Our parcel came three weeks late, the box was crushed and nobody answered the phone.",
    "What a warm, clever and beautifully written book!",
    "A dull, clumsy sequel that wastes 2 hours of your life.",
)
_PHOTO = (48, 64)


class Spread(Enum):
    """How widely values range. Narrow ones suit embedding ids, masks and logarithms."""

    WIDE = auto()
    UNIT = auto()
    ONES = auto()
    ZEROS = auto()
    SIGNED = auto()
    """Negative integers too, which engines are apt to divide or index with differently."""


def generate(spec: Spec, sizes: Sizes, spread: Spread, seed: int) -> list[Value]:
    generator = torch.Generator().manual_seed(seed)
    values: list[Value] = []
    for field in spec.inputs:
        shape = shape_at(field, sizes)
        if field.encoding == "text":
            values.append(_words(_TEXTS[seed % len(_TEXTS)], shape[-1]))
        elif field.encoding == "image":
            height, width = shape[-2:] if -1 in field.shape else _PHOTO
            # Patches of colour move a network's outputs more than fine noise does.
            patches = torch.randint(256, (4 << seed % 4, 4 << seed % 4, 3), generator=generator)
            values.append(Image.fromarray(patches.byte().numpy()).resize((width, height)))
        else:
            values.append(_numbers(field, shape, spread, generator).to(DTYPES[field.type]))
    return values


def resize(spec: Spec, sample: Sample, sizes: Sizes) -> list[Value]:
    """An example's own values, cut or repeated to other sizes, so that they stay realistic."""
    values: list[Value] = []
    for field, value in zip(spec.inputs, sample.values, strict=True):
        old, new = shape_at(field, sample.sizes), shape_at(field, sizes)
        if old == new:
            values.append(value)
        elif isinstance(value, str):
            values.append(_words(value, max(len(value.split()) * new[-1] // max(old[-1], 1), 1)))
        elif isinstance(value, Image.Image):
            values.append(value.resize((new[-1], new[-2])))
        else:
            for axis, size in enumerate(new):
                value = value.index_select(axis, torch.arange(size) % value.shape[axis])
            values.append(value)
    return values


def _words(text: str, count: int) -> str:
    return " ".join(itertools.islice(itertools.cycle(text.split()), count))


def _numbers(
    field: Input, shape: tuple[int, ...], spread: Spread, generator: torch.Generator
) -> torch.Tensor:
    dtype = DTYPES[field.type]
    if spread in (Spread.ONES, Spread.ZEROS):
        return torch.full(shape, spread is Spread.ONES)
    if dtype.is_floating_point:
        draw = torch.randn if spread is Spread.WIDE else torch.rand
        return draw(shape, generator=generator)
    if "mask" in field.name.lower():
        return torch.ones(shape)
    if spread is Spread.SIGNED and dtype.is_signed:
        return torch.randint(-16, 17, shape, generator=generator)
    narrow = spread is Spread.UNIT or dtype is torch.bool
    limit = 2 if narrow else 256 if dtype is torch.uint8 else 100
    return torch.randint(limit, shape, generator=generator)
