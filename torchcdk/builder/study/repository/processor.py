"""Turns a repository's own preprocessing into an input's keys, and proves that they match it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image

from torchcdk.errors import BuildError
from torchcdk.reference.difference import difference
from torchcdk.reference.photos import padded, pixels
from torchcdk.reference.samples import convert
from torchcdk.spec import Input, Spec

_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}
_SIZES = ((301, 413), (451, 300), (120, 371), (64, 64))


@dataclass(frozen=True)
class Processor:
    name: str
    run: Callable[[Image.Image], torch.Tensor]
    """Gives [channels, height, width]."""
    guesses: list[dict[str, Any]]
    """How it may resize and crop, likeliest first."""


def of_timm(config: dict[str, Any], transform: Any) -> Processor:
    channels, *sides = config["input_size"]
    height, width = (math.floor(side / config["crop_pct"]) for side in sides)
    steps = {"crop": tuple(sides), "interpolation": config["interpolation"]}
    return Processor(
        "timm's transform",
        lambda image: transform(image.convert("L") if channels == 1 else image),
        [steps | {"resize": height}, steps | {"resize": (height, width)}],
    )


def of_transformers(processor: Any) -> Processor:
    """Each class has its own rules for `size`, and these are the known ones."""
    size = dict(processor.size or {}) if processor.do_resize else {}
    cropped = dict(processor.crop_size) if processor.do_center_crop else {}
    short, both = size.get("shortest_edge"), (size.get("height"), size.get("width"))
    box = size.get("max_height"), size.get("max_width")
    pad = dict(getattr(processor, "pad_size", None) or {}) if processor.do_pad else {}
    crop = (cropped["height"], cropped["width"]) if cropped else None
    steps = {
        "interpolation": _FILTERS.get(processor.resample, "bilinear"),
        "rounding": "transformers",
        "resize": both if all(both) else short,
        "max_size": size.get("longest_edge"),
        "crop": crop,
        "fit_inside": box if all(box) else None,
        "pad": (pad["height"], pad["width"]) if pad else None,
    }
    guesses = [steps]
    if short:
        larger = int(short / (getattr(processor, "crop_pct", None) or 224 / 256))
        guesses += [
            steps | {"resize": larger, "crop": crop or (short, short)},
            steps | {"resize": (short, short)},
            steps | {"size_divisor": 16},
        ]
    return Processor(
        type(processor).__name__.removesuffix("Pil"),
        lambda image: processor(image, return_tensors="pt")["pixel_values"][0],
        guesses,
    )


def plain_input(name: str) -> Input:
    """A photo at its own size, from 0 to 1."""
    return Input(name=name, encoding="image", type="byte", shape=(), cast="float", divide=255)


def taken_input(processor: Processor, spec: Spec) -> Input:
    """What the settings write wins. Raises BuildError."""
    [given] = spec.inputs
    colours = _colour_steps(processor)
    guesses = [
        plain_input(given.name).with_steps(**steps, **colours) for steps in processor.guesses
    ]
    found = next((guess for guess in guesses if _matches(guess, processor)), None)
    if found is None and "resize" not in spec.written_steps:
        raise BuildError(
            f"prepares photos with {processor.name}, in a way that torchcdk cannot follow exactly. "
            "Write the nearest `resize` and `crop` under `input`, and compare the answers yourself."
        )
    written = {step: getattr(given, step) for step in (*spec.written_steps, "spans_padding")}
    if "resize" in written:
        written.setdefault("fit_inside", None)
    return (found or guesses[0]).with_steps(**written)


def _colour_steps(processor: Processor) -> dict[str, Any]:
    """Plain pictures show the statistics and the order of the channels, however they are made."""

    def middle(colour: str) -> torch.Tensor:
        planes = processor.run(Image.new("RGB", (64, 64), colour)).double()
        is_padded = processor.guesses[0].get("pad")  # below and to the right
        height, width = (0, 0) if is_padded else planes.shape[1:]
        return planes[:, height // 2, width // 2]

    black, white, red = map(middle, ("black", "white", "red"))
    stddevs = 1 / (white - black)
    is_plain = torch.allclose(stddevs, torch.ones_like(stddevs)) and not black.any()
    means, stddevs_ = ([float(f"{x + 0:.6g}") for x in row] for row in (-black * stddevs, stddevs))
    return {
        "channels": len(black),
        "order": "bgr" if len(black) == 3 and red[0] == black[0] else "rgb",
        "means": () if is_plain else tuple(means),
        "stddevs": () if is_plain else tuple(stddevs_),
    }


def _matches(guess: Input, processor: Processor) -> bool:
    compared = False
    for size in _SIZES:
        noise = torch.randint(256, (*size, 3), generator=torch.Generator()).byte()
        image = Image.fromarray(noise.numpy())
        try:
            theirs = processor.run(image).float()
        except ValueError:
            if guess.pad:
                continue  # it is too large for that, here as there
            raise
        try:
            ours = padded(guess, convert(guess, pixels(guess, image)))[0]
        except ValueError:
            return False
        if difference(theirs, ours) > 1e-4:
            return False
        compared = True
    return compared
