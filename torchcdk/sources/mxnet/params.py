"""Reads a .params file: a list of arrays and a list of their names, all little-endian."""

import math
import struct
from pathlib import Path
from typing import NamedTuple

from torchcdk.errors import BuildError

_LIST = 0x112
_V1, _V2, _V3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA
_DENSE = 0
_MOST_AXES = 32
_MOST_BYTES = 2 * 10**9  # an ONNX file is one protobuf message
_TYPES = (
    *(("float32", 4), ("float64", 8), ("float16", 2), ("uint8", 1)),
    *(("int32", 4), ("int8", 1), ("int64", 8), ("bool", 1)),
)


class Array(NamedTuple):
    type: str
    shape: tuple[int, ...]
    data: memoryview


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._rest = memoryview(data)

    def take(self, size: int) -> memoryview:
        if not 0 <= size <= len(self._rest):
            raise ValueError("it is cut short")
        taken, self._rest = self._rest[:size], self._rest[size:]
        return taken

    def numbers(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(f"<{layout}", self.take(struct.calcsize(f"<{layout}")))

    def number(self, layout: str) -> int:
        return self.numbers(layout)[0]


def read_params(path: Path) -> dict[str, Array]:
    """By the names that the symbol knows them by."""
    if path.stat().st_size > _MOST_BYTES:
        raise BuildError(f"{path.name} is over 2 GB, which is the limit for an MXNet checkpoint.")
    reader = _Reader(path.read_bytes())
    try:
        if reader.numbers("QQ")[0] != _LIST:
            raise ValueError("it does not start as one")
        arrays = [_array(reader) for _ in range(reader.number("Q"))]
        names = [bytes(reader.take(reader.number("Q"))).decode() for _ in range(reader.number("Q"))]
        if len(names) != len(arrays):
            raise ValueError("its arrays have no names")
    except ValueError as error:
        raise BuildError(
            f"{path.name} cannot be read as MXNet's parameters: {error}. Copy or save it again."
        ) from None
    plain = (name[4:] if name.startswith(("arg:", "aux:")) else name for name in names)
    return {name: array for name, array in zip(plain, arrays, strict=True) if array}


def _array(reader: _Reader) -> Array | None:
    version = reader.number("I")
    if version in (_V2, _V3) and reader.number("i") != _DENSE:
        raise ValueError("it holds a sparse array")
    # The oldest format has no version, and starts with the number of axes.
    axes, size_type = (reader.number("i"), "q") if version in (_V1, _V2, _V3) else (version, "I")
    if axes == (-1 if version == _V3 else 0):
        return None
    if not 0 <= axes <= _MOST_AXES:
        raise ValueError("an array is in an unknown format")
    shape = reader.numbers(f"{axes}{size_type}")
    _device, _device_number, code = reader.numbers("iii")
    if not 0 <= code < len(_TYPES) or min(shape, default=0) < 0:
        raise ValueError("an array has an unknown type or shape")
    name, size = _TYPES[code]
    return Array(name, shape, reader.take(math.prod(shape) * size))
