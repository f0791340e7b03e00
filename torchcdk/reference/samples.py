"""Requests as the handler would read them: the values sent, and the tensors that they become."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import torch
from tokenizers import Tokenizer

from torchcdk.errors import BuildError
from torchcdk.fitting.sizes import Sizes, named_shape
from torchcdk.reference import audio
from torchcdk.reference.fit import ModelFit
from torchcdk.reference.photos import Placement, open_photo, padded, pixels, place
from torchcdk.reference.probes import Kind
from torchcdk.reference.tensors import ABSENT, DTYPES, Outputs, cause, is_absent
from torchcdk.reference.tokens import Tokens
from torchcdk.spec import Input, Spec
from torchcdk.text_files import read_text

Value = torch.Tensor | bytes | str
"""What a request holds for one input: numbers, an image or audio file, or a text."""

_PADDING_TOKENS = ("[PAD]", "<pad>", "<|pad|>", "<|endoftext|>")


@dataclass(frozen=True)
class Sample:
    inputs: tuple[Input, ...]
    values: tuple[Value, ...]
    given: tuple[torch.Tensor, ...]
    """In the settings' order, where a text gives two: its ids and its mask."""
    tensors: tuple[torch.Tensor, ...]
    """The model's arguments."""
    sizes: Sizes
    label: str = "generated values"
    kind: Kind = "ordinary"
    written: str | None = None
    """The request, where it is not made from `values`."""
    is_example: bool = False
    rest: tuple["Sample", ...] = ()
    """The request's later rows, if it gives the model several."""
    encoding: Tokens | None = None
    """A text task's tokens."""

    @property
    def photo(self) -> tuple[Input, bytes]:
        """The first image input, and its file."""
        pairs = zip(self.inputs, self.values, strict=True)
        field, file = next(pair for pair in pairs if pair[0].encoding == "image")
        assert isinstance(file, bytes)
        return field, file

    @cached_property
    def request(self) -> str:
        if self.written:
            return self.written
        fields: dict[str, object] = {}
        for field, value in zip(self.inputs, self.values, strict=True):
            if is_absent(value):
                continue
            fields |= {size: self.sizes[size] for size in field.shape if isinstance(size, str)}
            fields[field.name] = _encode(field, value)
        return json.dumps(fields, separators=(",", ":"))


@dataclass(frozen=True)
class Trial:
    sample: Sample
    outputs: Outputs
    """The original model's."""

    @property
    def finite(self) -> bool:
        return all(output.isfinite().all() for output in self.outputs.values())


class Preprocessor:
    def __init__(self, spec: Spec, fit: ModelFit) -> None:
        self.spec, self.fit = spec, fit

    @property
    def most_tokens(self) -> int:
        return min(self.spec.most_tokens, self.fit.most_tokens or self.spec.most_tokens)

    @property
    def tokenizer(self) -> Tokenizer:
        return self._tokenizer[0]

    @property
    def padding_id(self) -> int:
        return self._tokenizer[1]

    def sample(self, values: Sequence[Value]) -> Sample:
        given: list[torch.Tensor] = []
        sizes: Sizes = {}
        for field, value in zip(self.spec.inputs, values, strict=True):
            if is_absent(value):
                given.append(ABSENT)
                continue
            decoded = self._decode(field, value)
            for name, size in zip(named_shape(field), decoded[0].shape, strict=True):
                if isinstance(name, str):
                    sizes[name] = size
            given += (padded(field, convert(field, tensor)) for tensor in decoded)
        tensors = tuple(feed.make(given) for feed in self.fit.feeds)
        return Sample(self.spec.inputs, tuple(values), tuple(given), tensors, sizes)

    def placement(self, sample: Sample) -> Placement:
        """Of a request's first photo, as the model's outputs see it."""
        field, file = sample.photo
        drafted, whole = open_photo(file, field), open_photo(file)
        at = place((drafted.height, drafted.width), field)
        frame = field.pad if field.pad and field.spans_padding else at.input
        return replace(at, photo=(whole.height, whole.width), input=frame)

    def _decode(self, field: Input, value: Value) -> list[torch.Tensor]:
        if isinstance(value, bytes) and field.encoding == "audio":
            return [torch.from_numpy(audio.decode(value, field.sample_rate))[None]]
        if isinstance(value, bytes):
            return [pixels(field, open_photo(value, field))]
        if isinstance(value, torch.Tensor):
            return [value.to(DTYPES[field.type])]
        self.tokenizer.enable_truncation(self.most_tokens, direction=self.spec.truncation_side)
        ids = torch.tensor([self.tokenizer.encode(field.prompt + value).ids], dtype=torch.int64)
        if not ids.numel():
            raise ValueError("the text has no tokens")
        return [ids, torch.ones_like(ids)]

    @cached_property
    def _tokenizer(self) -> tuple[Tokenizer, int]:
        assert self.spec.tokenizer is not None
        return _read_tokenizer(self.spec.tokenizer)


def _read_tokenizer(path: Path) -> tuple[Tokenizer, int]:
    """With the id that it pads with."""
    try:
        tokenizer = Tokenizer.from_str(read_text(path))
    except Exception as error:
        raise BuildError(f"The tokenizer file cannot be read: {cause(error)}.") from error
    ids = [(tokenizer.padding or {}).get("pad_id"), *map(tokenizer.token_to_id, _PADDING_TOKENS)]
    tokenizer.no_padding()
    return tokenizer, next((found for found in ids if found is not None), 0)


def _encode(field: Input, value: Value) -> object:
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if field.encoding == "base64":
        return base64.b64encode(value.byte().numpy().tobytes()).decode()
    return value.tolist()


def convert(field: Input, tensor: torch.Tensor) -> torch.Tensor:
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
