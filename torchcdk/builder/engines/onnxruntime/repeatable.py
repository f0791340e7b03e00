"""Makes an ORT-format file the same at every build, so that an asset hash has one content.

ONNX Runtime writes its table of operators' types in an order that differs in each process. A
FlatBuffer is written from back to front, so that table lies ahead of the model, and can be
replaced alone. The numbers here are those of the fields in ONNX Runtime's `ort.fbs`.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import flatbuffers
from flatbuffers.number_types import SOffsetTFlags
from onnxruntime.tools import ort_format_model  # noqa: F401 (puts the next one on the path)

# isort: split
from ort_flatbuffers_py.fbs.InferenceSession import InferenceSession

_ALIGNMENT = 64
_Kinds = list[tuple[bytes, list[tuple[int, int]]]]


def make_repeatable(file: Path) -> None:
    data = file.read_bytes()
    session = InferenceSession.GetRootAs(data)
    model = session.Model()._tab
    start = min(model.Pos, model.Pos - model.Get(SOffsetTFlags, model.Pos))  # with its vtable
    padding = -(len(data) - start) % _ALIGNMENT

    builder, stand_in = flatbuffers.Builder(), 2 * _ALIGNMENT
    builder.Prep(_ALIGNMENT, stand_in)
    builder.Pad(stand_in)  # for the model's first bytes, so that the root can point at it
    operators = [_named(builder, *entry) for entry in _operators(session.KernelTypeStrResolver())]
    fields = {
        0: builder.CreateString(session.OrtVersion()),
        1: stand_in - padding - (model.Pos - start),
        3: _table(builder, {0: _vector(builder, operators)}),
    }
    builder.Finish(_table(builder, fields), b"ORTM")
    with file.open("wb") as output:
        output.write(builder.Output()[: padding - stand_in])
        output.write(memoryview(data)[start:])


def _operators(resolver: Any) -> list[tuple[bytes, _Kinds]]:
    """Each with its types' names, and the arguments that have each type."""

    def kind(entry: Any) -> tuple[bytes, list[tuple[int, int]]]:
        arguments = _items(entry.Args, entry.ArgsLength)
        return entry.KernelTypeStr(), [(one.ArgType(), one.Index()) for one in arguments]

    return sorted(
        (one.OpId(), sorted(map(kind, _items(one.KernelTypeStrArgs, one.KernelTypeStrArgsLength))))
        for one in _items(resolver.OpKernelTypeStrArgs, resolver.OpKernelTypeStrArgsLength)
    )


def _items(item: Callable[[int], Any], length: Callable[[], int]) -> list[Any]:
    return [item(index) for index in range(length())]


def _named(builder: Any, name: bytes, parts: Sequence[Any]) -> int:
    """An operator or one of its types: both are a name and a list."""
    written = [
        _named(builder, *part) if isinstance(part[0], bytes) else _argument(builder, *part)
        for part in parts
    ]
    return _table(builder, {0: builder.CreateString(name), 1: _vector(builder, written)})


def _argument(builder: Any, direction: int, index: int) -> int:
    builder.StartObject(2)
    builder.PrependInt8Slot(0, direction, 0)
    builder.PrependUint32Slot(1, index, 0)
    return int(builder.EndObject())


def _table(builder: Any, fields: dict[int, int]) -> int:
    builder.StartObject(max(fields) + 1)
    for number, offset in fields.items():
        builder.PrependUOffsetTRelativeSlot(number, offset, 0)
    return int(builder.EndObject())


def _vector(builder: Any, offsets: Sequence[int]) -> int:
    builder.StartVector(4, len(offsets), 4)
    for offset in reversed(offsets):
        builder.PrependUOffsetTRelative(offset)
    return int(builder.EndVector())
