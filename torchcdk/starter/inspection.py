"""Reads what a model takes from its file, with no torch and without running any of it."""

import json
import pickle
import re
import zipfile
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

from torchcdk.model_files.formats import ModelFormat
from torchcdk.model_files.onnx_model import ELEMENT_TYPES, load_onnx

_EXPORT_TYPES = {
    1: "byte",
    2: "char",
    3: "short",
    4: "int",
    5: "long",
    6: "half",
    7: "float",
    8: "double",
    12: "bool",
}
_STORAGE_TYPES = {"HalfStorage": "half", "DoubleStorage": "double"}


@dataclass(frozen=True)
class ModelInput:
    name: str
    type: str
    shape: tuple[int, ...]
    """-1 is a size that varies, or is not known."""
    default: str | None = None
    """As JSON."""


def declared_inputs(model: Path, found: ModelFormat) -> list[ModelInput]:
    """Empty unless the format records its inputs."""
    try:
        if found is ModelFormat.ONNX:
            return _onnx_inputs(model)
        return _exported_inputs(model) if found is ModelFormat.EXPORTED else []
    except (LookupError, ValueError):
        return []


def guessed_inputs(model: Path, found: ModelFormat) -> list[ModelInput]:
    """From the first weights, which are mostly those of the layer that reads the input."""
    try:
        tensors = _tensors(model, found)
    except Exception:  # A pickle can fail in any way, and a guess is not needed.
        return []
    matrices = [(kind, shape) for kind, shape in tensors if len(shape) > 1]
    if not matrices:
        return []
    kind, first = matrices[0]
    if len(first) == 2 and _looks_up_tokens(model, found):
        return [ModelInput(name, "long", (1, -1)) for name in ("input_ids", "attention_mask")]
    if _starts_recurrent(model):
        return [ModelInput("data", kind, (-1, -1, first[1]))]
    return [ModelInput("data", kind, (-1, first[1], *[-1] * (len(first) - 2)))]


def _onnx_inputs(model: Path) -> list[ModelInput]:
    if (loaded := load_onnx(model)) is None:
        return []
    graph = loaded.graph
    weights = {tensor.name for tensor in graph.initializer}
    inputs = []
    for value in graph.input:
        if value.name not in weights:
            tensor = value.type.tensor_type
            shape = tuple(size.dim_value if size.dim_value > 0 else -1 for size in tensor.shape.dim)
            inputs.append(ModelInput(value.name, ELEMENT_TYPES[tensor.elem_type], shape))
    return inputs


def _exported_inputs(model: Path) -> list[ModelInput]:
    program = json.loads(members(model, r"(models/[^/]+|serialized_exported_program)\.json")[0])
    module = program["graph_module"]
    inputs = []
    for entry in module["signature"]["input_specs"]:
        if number := entry.get("user_input", {}).get("arg", {}).get("as_sym_int"):
            symbol = module["graph"]["sym_int_values"][number["as_name"]]["as_expr"]
            inputs.append(ModelInput(number["as_name"], "int", (), str(symbol["hint"]["as_int"])))
        elif "user_input" in entry:
            name = entry["user_input"]["arg"]["as_tensor"]["name"]
            tensor = module["graph"]["tensor_values"][name]
            shape = tuple(size.get("as_int", -1) for size in tensor["sizes"])
            inputs.append(ModelInput(name, _EXPORT_TYPES[tensor["dtype"]], shape))
    return inputs


def _tensors(model: Path, found: ModelFormat) -> list[tuple[str, tuple[int, ...]]]:
    """Types and shapes, in the order of the model's layers, which safetensors does not keep."""
    if found not in (ModelFormat.TORCHSCRIPT, ModelFormat.CHECKPOINT):
        return []
    tensors: list[tuple[str, tuple[int, ...]]] = []

    class Anything(dict[Any, Any]):
        def __init__(self, *arguments: object) -> None: ...
        def __setstate__(self, state: object) -> None: ...

    class Reader(pickle.Unpickler):
        """Imports nothing: every name in the pickle gets a stand-in."""

        def find_class(self, module: str, name: str) -> Any:
            if name.startswith("_rebuild_tensor_v"):
                return lambda kind, offset, shape, *rest: tensors.append((kind, tuple(shape)))
            return name if name.endswith("Storage") and module == "torch" else Anything

        def persistent_load(self, pid: Any) -> str:
            # A checkpoint's weights are converted to the types of the class that loads them.
            is_kept = found is ModelFormat.TORCHSCRIPT
            return _STORAGE_TYPES.get(pid[1], "float") if is_kept else "float"

    for member in members(model, r"(data|constants)\.pkl"):
        Reader(BytesIO(member)).load()
    return tensors


def _starts_recurrent(model: Path) -> bool:
    """An LSTM or a GRU takes rows too, but as one sequence, and so would answer them wrongly."""
    first = re.search(rb"weight(_ih_l0)?", b"".join(members(model, r"data\.pkl")))
    return bool(first and first[1])


def _looks_up_tokens(model: Path, found: ModelFormat) -> bool:
    if found is ModelFormat.TORCHSCRIPT:
        return any(b"torch.embedding(" in code for code in members(model, r"code/.*\.py"))
    return any(b"word_embeddings" in names for names in members(model, r"data\.pkl"))


def members(model: Path, pattern: str) -> list[bytes]:
    with zipfile.ZipFile(model) as archive:
        names = (name for name in archive.namelist() if re.fullmatch(f"([^/]*/)?{pattern}", name))
        return [archive.read(name) for name in names]
