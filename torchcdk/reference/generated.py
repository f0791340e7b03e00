"""Made-up values for a request, the same at every build."""

import io
import itertools
from enum import Enum, auto
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from torchcdk.fitting.scalars import default_of, is_scalar, usual_values
from torchcdk.fitting.sizes import Sizes, shape_at
from torchcdk.reference import audio
from torchcdk.reference.photos import open_photo
from torchcdk.reference.samples import Sample, Value
from torchcdk.reference.tensors import DTYPES
from torchcdk.spec import Input, Spec

TEXTS = Path(__file__).with_name("texts.txt").read_text(encoding="utf-8").splitlines()
"""Model-written, in several languages, lengths and manners."""

# One is enlarged by the usual resize, and the other, a JPEG, is reduced.
_PHOTOS = ((48, 64), (413, 301))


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
            values.append(words(TEXTS[seed % len(TEXTS)], shape[-1]))
        elif field.encoding == "audio":
            rate = field.sample_rate
            values.append(audio.wav(audio.generated(shape[-1] / rate, rate, seed), rate))
        elif field.encoding == "image":
            height, width = shape[-2:] if -1 in field.shape else _PHOTOS[seed % 2]
            # Patches of colour move a network's outputs more than fine noise does.
            patches = torch.randint(256, (4 << seed % 4, 4 << seed % 4, 3), generator=generator)
            image = Image.fromarray(patches.byte().numpy()).resize((width, height))
            values.append(photo_file(image, "JPEG" if seed % 2 else "PNG"))
        elif is_scalar(field, spec.inputs):
            values.append(scalar(field, _usual(field, spread)))
        else:
            values.append(_numbers(field, shape, spread, generator))
    return values


def scalar(field: Input, value: float) -> torch.Tensor:
    """A float is a double, which keeps its few digits."""
    dtype = DTYPES[field.type]
    return torch.tensor(value, dtype=torch.float64 if dtype.is_floating_point else dtype)


def _usual(field: Input, spread: Spread) -> float:
    """A model is first tried at its default, since another value may be far more work."""
    first, second, *_ = usual_values(field)
    if default_of(field) is not None:
        return first
    return {Spread.UNIT: second, Spread.ONES: 1, Spread.ZEROS: 0}.get(spread, first)


def resize(spec: Spec, sample: Sample, sizes: Sizes) -> list[Value]:
    """An example's own values, cut or repeated to other sizes, so that they stay realistic."""
    values: list[Value] = []
    for field, value in zip(spec.inputs, sample.values, strict=True):
        old, new = shape_at(field, sample.sizes), shape_at(field, sizes)
        if old == new:
            values.append(value)
        elif isinstance(value, str):
            values.append(words(value, max(len(value.split()) * new[-1] // max(old[-1], 1), 1)))
        elif isinstance(value, bytes) and field.encoding == "audio":
            samples = np.resize(audio.decode(value, field.sample_rate), new[-1])
            values.append(audio.wav(samples, field.sample_rate))
        elif isinstance(value, bytes):
            values.append(photo_file(open_photo(value).resize((new[-1], new[-2]))))
        else:
            for axis, size in enumerate(new):
                value = value.index_select(axis, torch.arange(size) % value.shape[axis])
            values.append(value)
    return values


def photo_file(image: Image.Image, form: str = "PNG") -> bytes:
    file = io.BytesIO()
    image.save(file, form, compress_level=1)
    return file.getvalue()


def words(text: str, count: int) -> str:
    return " ".join(itertools.islice(itertools.cycle(text.split() or ["a"]), count))


def _numbers(
    field: Input, shape: tuple[int, ...], spread: Spread, generator: torch.Generator
) -> torch.Tensor:
    """Floats are doubles of few digits, since a float's own would triple a request's length."""
    dtype = DTYPES[field.type]
    if spread in (Spread.ONES, Spread.ZEROS):
        return torch.full(shape, spread is Spread.ONES).to(dtype)
    if dtype.is_floating_point:
        draw = torch.randn if spread is Spread.WIDE else torch.rand
        return draw(shape, generator=generator).double().round(decimals=6)
    if "mask" in field.name.lower():
        return torch.ones(shape, dtype=dtype)
    if spread is Spread.SIGNED and dtype.is_signed:
        return torch.randint(-16, 17, shape, generator=generator).to(dtype)
    narrow = spread is Spread.UNIT or dtype is torch.bool
    limit = 2 if narrow else 256 if dtype is torch.uint8 else 100
    return torch.randint(limit, shape, generator=generator).to(dtype)
