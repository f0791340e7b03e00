"""Names for tensors and their types, as the settings and the C++ engines have them."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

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

ABSENT = torch.empty(0, 1, 0, 1, 0, 1, 0, 1, 0, dtype=torch.bool)
"""What stands for an input that is left to the model's own default, as in core/absent.h."""

_LONGEST_CAUSE = 600


def is_absent(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.shape == ABSENT.shape


def as_number(tensor: torch.Tensor) -> bool | int | float:
    """A float32 becomes the double with the same digits, so that the model gets the 0.7 sent."""
    value = tensor.item()
    shorter = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    if tensor.dtype is not torch.float32:
        return value
    return next((one for one in shorter if torch.tensor(one, dtype=tensor.dtype) == tensor), value)


def flatten(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[str, torch.Tensor]]:
    name = ".".join(path) or "0"
    if isinstance(value, torch.Tensor):
        yield name, value.float() if value.dtype is torch.bfloat16 else value
    elif isinstance(value, bool | int | float):
        yield name, torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
    elif isinstance(value, Mapping | tuple | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from flatten(item, (*path, str(key)))


def copies(tensors: Tensors) -> tuple[torch.Tensor, ...]:
    return tuple(tensor.clone() for tensor in tensors)


def common_shape(tensors: Tensors) -> list[int]:
    """The first tensor's shape, with -1 where the others differ from it."""
    return [
        size if all(other.shape[axis : axis + 1] == (size,) for other in tensors) else -1
        for axis, size in enumerate(tensors[0].shape)
    ]


def fixed_sizes(shape: Iterable[object]) -> tuple[int, ...]:
    """With -1 for a size that is a name or a symbol."""
    return tuple(size if isinstance(size, int) else -1 for size in shape)


def type_name(dtype: torch.dtype) -> str:
    return TYPE_NAMES.get(dtype, str(dtype).removeprefix("torch."))


def describe(tensors: Tensors) -> str:
    return ", ".join(
        "nothing" if is_absent(one) else f"{type_name(one.dtype)} {list(one.shape)}"
        for one in tensors
    )


def cause(error: BaseException) -> str:
    """The reason in an error from torch or ONNX Runtime, without the traceback around it."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error)).strip()
    if "Traceback of TorchScript" in text:
        text = re.split(r"^(?:[\w.]*Error|[\w.]*Exception): ", text, flags=re.MULTILINE)[-1]
    text = " ".join(text.split("\n\n")[0].split()).rstrip(".")
    return text[:_LONGEST_CAUSE] or type(error).__name__


def root_of(error: BaseException) -> BaseException:
    """The first of the errors that were raised from one another."""
    return error if error.__cause__ is None else root_of(error.__cause__)


def as_json(tensor: torch.Tensor) -> Any:
    """As a reply has it: NaN and infinity are null."""
    return tensor.tolist() if tensor.isfinite().all() else _with_nulls(tensor.tolist())


def _with_nulls(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_with_nulls, value))
    return value if math.isfinite(value) else None
