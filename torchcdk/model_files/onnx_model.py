"""Reads an ONNX file, less the weights that lie beside it."""

import mmap
from pathlib import Path
from typing import Any


def load_onnx(file: Path) -> Any:
    """None if it is damaged. The build will say how."""
    import onnx  # slow to import
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

    try:
        return onnx.load(file, "protobuf", load_external_data=False)
    except DecodeError:
        return None


def class_names(file: Path) -> tuple[str, ...]:
    """Those that a classifier from scikit-learn, LightGBM or the like keeps, in its scores' order.

    Empty if it has several lists, or only numbers from 0.
    """
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data.find(b"ai.onnx.ml") < 0:
            return ()
    if (model := load_onnx(file)) is None:
        return ()
    texts = {tensor.name: tensor.string_data for tensor in model.graph.initializer}
    lists: set[tuple[str, ...]] = set()
    for node in model.graph.node:
        listed = [one for one in node.attribute if one.name.startswith("classlabels_")]
        names = [name for one in listed for name in one.strings]
        if node.op_type == "ArrayFeatureExtractor":
            names = list(texts.get(node.input[0], ()))
        lists.add(tuple(name.decode(errors="replace") for name in names))
        numbers = [number for one in listed for number in one.ints]
        if node.op_type == "ZipMap" and numbers != list(range(len(numbers))):
            lists.add(tuple(map(str, numbers)))
    lists.discard(())
    return lists.pop() if len(lists) == 1 else ()
