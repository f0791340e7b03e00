"""One way to call a model of any format, and to name what it returns."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch

Tensors = Sequence[torch.Tensor]
Outputs = dict[str, torch.Tensor]
"""In flattened order, named as the C++ engines name them."""

DTYPES = {
    "bool": torch.bool,
    "byte": torch.uint8,
    "char": torch.int8,
    "short": torch.int16,
    "int": torch.int32,
    "long": torch.int64,
    "half": torch.float16,
    "float": torch.float32,
    "double": torch.float64,
}
TYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}

_LONGEST_CAUSE = 600


@dataclass(frozen=True)
class Parameter:
    """What a model declares of one input."""

    name: str
    dtype: torch.dtype | None = None
    shape: tuple[int, ...] | None = None
    """-1 for a size that varies."""
    optional: bool = False
    other_type: str | None = None
    """Its type, if it takes no tensor."""


class Runner(ABC):
    parameters: Sequence[Parameter] | None = None
    """None where the format does not say."""

    def __call__(self, inputs: Tensors) -> Outputs:
        """Copies both ways, because a model may write to its inputs or return its own state."""
        with torch.no_grad():
            result = self.forward([tensor.clone() for tensor in inputs])
            return {name: tensor.clone() for name, tensor in flatten(result)}

    @abstractmethod
    def forward(self, inputs: Tensors) -> object: ...

    def size_hints(self) -> list[int]:
        """Numbers in the model that may be the sizes of its inputs."""
        return []


def flatten(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[str, torch.Tensor]]:
    name = ".".join(path) or "0"
    if isinstance(value, torch.Tensor):
        yield name, value.float() if value.dtype is torch.bfloat16 else value
    elif isinstance(value, bool | int | float):
        yield name, torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
    elif isinstance(value, Mapping | tuple | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from flatten(item, (*path, str(key)))


def type_name(dtype: torch.dtype) -> str:
    return TYPE_NAMES.get(dtype, str(dtype).removeprefix("torch."))


def describe(tensors: Tensors) -> str:
    return ", ".join(f"{type_name(tensor.dtype)} {list(tensor.shape)}" for tensor in tensors)


def cause(error: BaseException) -> str:
    """The reason in an error from torch or ONNX Runtime, without the traceback around it."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error)).strip()
    if "Traceback of TorchScript" in text:
        text = re.split(r"^(?:[\w.]*Error|[\w.]*Exception): ", text, flags=re.MULTILINE)[-1]
    text = " ".join(text.split("\n\n")[0].split()).rstrip(".")
    return text[:_LONGEST_CAUSE] or type(error).__name__
