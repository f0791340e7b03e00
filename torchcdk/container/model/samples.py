"""Requests as the handler would read them: the values sent, and the tensors that they become."""

import base64
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from PIL import Image
from tokenizers import Tokenizer

from torchcdk.container.model.runner import DTYPES, cause
from torchcdk.errors import BuildError
from torchcdk.fitting.sizes import Sizes, named_shape
from torchcdk.spec import Input, Spec

Value = torch.Tensor | Image.Image | str
"""What a request holds for one input."""


@dataclass(frozen=True)
class Sample:
    values: tuple[Value, ...]
    tensors: tuple[torch.Tensor, ...]
    """The model's arguments. A text gives two."""
    sizes: Sizes
    origin: str = ""
    """The example that it came from, if any."""


class Preprocessor:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec

    def sample(self, values: Sequence[Value], origin: str = "") -> Sample:
        tensors: list[torch.Tensor] = []
        sizes: Sizes = {}
        for field, value in zip(self.spec.inputs, values, strict=True):
            decoded = self._decode(field, value)
            for name, size in zip(named_shape(field), decoded[0].shape, strict=True):
                if isinstance(name, str):
                    sizes[name] = size
            tensors += (_convert(field, tensor) for tensor in decoded)
        return Sample(tuple(values), tuple(tensors), sizes, origin)

    def _decode(self, field: Input, value: Value) -> list[torch.Tensor]:
        if isinstance(value, str):
            ids = torch.tensor([self._tokenizer.encode(value).ids], dtype=torch.int64)
            return [ids, torch.ones_like(ids)]
        return [_pixels(field, value) if isinstance(value, Image.Image) else value]

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        assert self.spec.tokenizer is not None
        try:
            tokenizer = Tokenizer.from_str(self.spec.tokenizer.read_text(encoding="utf-8-sig"))
        except Exception as error:
            raise BuildError(f"The tokenizer file cannot be read: {cause(error)}.") from error
        tokenizer.no_padding()
        tokenizer.enable_truncation(self.spec.max_length)
        return tokenizer


def argument_fields(spec: Spec) -> list[tuple[str, Input]]:
    """The name of each of the model's arguments, and the field that gives it."""
    arguments = []
    for field in spec.inputs:
        arguments.append((field.name, field))
        if field.encoding == "text":
            arguments.append((f"{field.name}.attention_mask", field))
    return arguments


def to_request(spec: Spec, sample: Sample) -> str:
    request: dict[str, object] = {}
    for field, value in zip(spec.inputs, sample.values, strict=True):
        request |= {size: sample.sizes[size] for size in field.shape if isinstance(size, str)}
        request[field.name] = _encode(field, value)
    return json.dumps(request, separators=(",", ":"))


def _encode(field: Input, value: Value) -> object:
    if isinstance(value, str):
        return value
    if isinstance(value, Image.Image):
        file, small = io.BytesIO(), value.convert("RGB")
        if field.resize:
            small.thumbnail((1024, 1024))
        small.save(file, "PNG")
        return base64.b64encode(file.getvalue()).decode()
    if field.encoding == "base64":
        return base64.b64encode(value.numpy().tobytes()).decode()
    if value.is_floating_point():
        value = value.double().round(decimals=6)  # a float's full digits would triple the length
    return torch.atleast_1d(value).tolist()


def _pixels(field: Input, image: Image.Image) -> torch.Tensor:
    """Resizes and crops as torchvision's Resize and CenterCrop do with a Pillow image."""
    image = image.convert("RGB")
    if field.channels == 1:
        image = image.convert("L")
    if isinstance(field.resize, int):
        short = min(image.size)
        width, height = (field.resize * side // short for side in image.size)
        image = image.resize((width, height), Image.Resampling.BILINEAR)
    elif field.resize:
        image = image.resize((field.resize[1], field.resize[0]), Image.Resampling.BILINEAR)
    if field.crop:
        height, width = field.crop
        left, top = _margin(image.width, width), _margin(image.height, height)
        image = image.crop((left, top, left + width, top + height))
    return torch.from_numpy(np.atleast_3d(np.array(image))).permute(2, 0, 1)[None].contiguous()


def _margin(side: int, kept: int) -> int:
    return round((side - kept) / 2) if side >= kept else -((kept - side) // 2)


def _convert(field: Input, tensor: torch.Tensor) -> torch.Tensor:
    if field.cast:
        tensor = tensor.to(DTYPES[field.cast])
    if field.divide is not None:
        tensor = tensor / field.divide
    if field.means:
        dtype = tensor.dtype if tensor.is_floating_point() else torch.float32
        shape = (-1, 1, 1) if len(field.means) > 1 else ()
        means = torch.tensor(field.means, dtype=dtype).reshape(shape)
        stddevs = torch.tensor(field.stddevs, dtype=dtype).reshape(shape)
        tensor = (tensor.to(dtype) - means) / stddevs
    return tensor
