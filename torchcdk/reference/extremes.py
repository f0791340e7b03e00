"""Requests at the edges of what may come. A difference on these is a doubt."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch
from PIL import Image

from torchcdk.fitting.scalars import is_scalar
from torchcdk.fitting.sizes import Role, Sizes, implied_sizes, shape_at, variables
from torchcdk.reference import audio
from torchcdk.reference.generated import photo_file, resize, words
from torchcdk.reference.photos import open_photo
from torchcdk.reference.samples import Preprocessor, Sample, Value
from torchcdk.reference.tensors import DTYPES
from torchcdk.spec import Input

LONGEST_TEXT = 2048
"""In tokens. Attention over more takes gigabytes."""
_MOST_ELEMENTS = 1 << 18

_FLOATS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "values near 0.001": lambda normal: normal / 1000,
    "values in the tens": lambda normal: normal * 30,
    "values up to 255": lambda normal: (normal * 64 + 128).clamp(0, 255),
    "values near 1,000 that differ little": lambda normal: normal / 4 + 1000,
    "values in the ten thousands": lambda normal: normal * 10_000,
    "zeros": torch.zeros_like,
}
_INTEGERS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "negative integers": lambda small: -small - 1,
    "integers in the ten thousands": lambda small: small * 997 + 10_001,
    "integers past 32 bits": lambda small: small + (small % 2) * 3_000_000_000 + 1,
    "integers past 53 bits": lambda small: (small + 2**53 + 1) * (1 - small % 3 // 2 * 2),
    "zeros": torch.zeros_like,
}
_GAINS = {"silence": 0, "a faint recording": 0.01, "a recording so loud that it clips": 30}


def extremes(preprocessor: Preprocessor, base: Sample) -> Iterator[Sample]:
    """`base` is a request that the model takes."""
    seen = {base.request}
    for label, values in _all(preprocessor, base):
        try:
            sample = replace(preprocessor.sample(values), label=label, kind="extreme")
        except ValueError:
            continue  # such as an empty text, for a tokenizer that adds no token to it
        if sample.request not in seen:
            seen.add(sample.request)
            yield sample


def _all(preprocessor: Preprocessor, base: Sample) -> Iterator[tuple[str, list[Value]]]:
    spec = preprocessor.spec
    own = [
        _values(preprocessor, field, value, seed)
        for seed, (field, value) in enumerate(zip(spec.inputs, base.values, strict=True))
    ]
    for label in dict.fromkeys(label for values in own for label in values):
        yield label, [new.get(label, old) for new, old in zip(own, base.values, strict=True)]
    for label, sizes in _sizes(preprocessor, base.sizes):
        if all(math.prod(shape_at(field, sizes)) <= _MOST_ELEMENTS for field in spec.inputs):
            yield label, resize(spec, base, sizes)


def _values(preprocessor: Preprocessor, field: Input, value: Value, seed: int) -> dict[str, Value]:
    if is_scalar(field, preprocessor.spec.inputs):
        return {}  # arguments.py varies each by itself
    if isinstance(value, str):
        longest = min(preprocessor.most_tokens, LONGEST_TEXT)
        return {
            "an empty text": "",
            "a text of accents, symbols and other scripts": "Naïve — 東京 🙂 ½\tA\u0301",
            "the longest text": words(value, longest + 1),
        }
    if isinstance(value, bytes) and field.encoding == "audio":
        samples = audio.decode(value, field.sample_rate)
        return {
            label: audio.wav(samples * np.float32(gain), field.sample_rate)
            for label, gain in _GAINS.items()
        }
    if isinstance(value, bytes):
        width, height = open_photo(value).size if -1 in field.shape else (40, 30)
        return {
            f"a {colour} picture": photo_file(Image.new("RGB", (width, height), colour))
            for colour in ("black", "white")
        }
    generator, dtype = torch.Generator().manual_seed(seed), DTYPES[field.type]
    if dtype.is_floating_point:
        normal = torch.randn(value.shape, generator=generator, dtype=torch.float64)
        return {label: make(normal).round(decimals=6) for label, make in _FLOATS.items()}
    if dtype is torch.bool or "mask" in field.name.lower():
        if not value.dim():
            return {"the opposite flag": (value == 0).to(dtype)}
        first_half = torch.arange(value.shape[-1]) * 2 < value.shape[-1]
        return {"a mask that is half zeros": first_half.expand(value.shape).to(dtype)}
    small = torch.randint(16, value.shape, generator=generator)
    limits = torch.iinfo(dtype)
    made = {label: make(small) for label, make in _INTEGERS.items()}
    fitting = {k: v for k, v in made.items() if limits.min <= v.min() and v.max() <= limits.max}
    if limits.bits < 32:
        fitting["the largest integers"] = torch.full_like(small, limits.max)
    return {label: tensor.to(dtype) for label, tensor in fitting.items()}


def _sizes(preprocessor: Preprocessor, base: Sizes) -> Iterator[tuple[str, Sizes]]:
    """A text's length and a resized photo's sides follow their values, and are left to those."""
    inputs = preprocessor.spec.inputs
    tensors = [given for given in inputs if given.encoding != "text" and not given.resize]
    fixed = implied_sizes(inputs)
    roles = {name: role for name, role in variables(tensors).items() if name not in fixed}
    extents = [name for name, role in roles.items() if role in (Role.MIDDLE, Role.LAST)]
    yield "the shortest sizes", base | dict.fromkeys(extents, 1)
    yield "long sizes", base | {name: base[name] * 4 + 1 for name in extents}
    for feed in preprocessor.fit.feeds:
        for name, bounds in zip(feed.shape(inputs), feed.sizes, strict=False):
            if isinstance(name, str) and name in roles and not feed.channels_last:
                edges = [bounds.least - 1, bounds.least]
                edges += [bounds.most, bounds.most + 1] if bounds.most else []
                yield from ((f"a size of {n}", base | {name: n}) for n in edges if n > 0)
