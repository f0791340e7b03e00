"""Reads an ONNX file, less the weights that lie beside it."""

from pathlib import Path
from typing import Any

ELEMENT_TYPES = {
    1: "float",
    2: "byte",
    3: "char",
    5: "short",
    6: "int",
    7: "long",
    9: "bool",
    10: "half",
    11: "double",
}
"""As the settings spell them."""


def load_onnx(file: Path) -> Any:
    """None if it is damaged. The build will say how."""
    import onnx  # slow to import
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

    try:
        return onnx.load(file, "protobuf", load_external_data=False)
    except DecodeError:
        return None
