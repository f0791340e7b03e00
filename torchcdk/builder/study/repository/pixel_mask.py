"""The `pixel_mask` of a padded photo, which DETR reads. It is made again from the padding."""

import inspect
from typing import Any

import torch
from torch import Tensor

from torchcdk.errors import BuildError
from torchcdk.reference.samples import convert
from torchcdk.spec import Input


def pixel_mask(pixels: Tensor) -> Tensor:
    return (pixels.abs().sum(1) > 0).long()


def with_padding(pixels: Tensor) -> Tensor:
    """As if the photo were smaller."""
    height, width = pixels.shape[2:]
    kept = pixels[:, :, : height - height // 3, : width - width // 4]
    return torch.nn.functional.pad(kept, (0, width // 4, 0, height // 3))


def needs_pixel_mask(model: Any, given: Input) -> bool:
    """Some models take one and make no use of it. Raises BuildError."""
    if not given.pad or "pixel_mask" not in inspect.signature(model.forward).parameters:
        return False
    pixels = with_padding(torch.randn(1, given.channels, *given.pad, generator=torch.Generator()))
    with torch.no_grad():
        bare, masked = (
            model(pixel_values=pixels, pixel_mask=mask, return_dict=True)[0]
            for mask in (None, pixel_mask(pixels))
        )
    if torch.equal(bare, masked):
        return False
    levels = torch.arange(256).byte().expand(1, given.channels, 1, -1)
    if (convert(given, levels) == 0).any(3).all():
        raise BuildError(
            "reads a mask of its photos' padding, but one of their own colours becomes zero too, "
            "so the two cannot be told apart. Write `pad: null` under `input`, and compare the "
            "answers yourself."
        )
    return True
