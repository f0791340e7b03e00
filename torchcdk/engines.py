"""The engines that can run a model in a function."""

from dataclasses import dataclass

from torchcdk.model_files.formats import ModelFormat


@dataclass(frozen=True, kw_only=True)
class Engine:
    name: str
    """As the settings write it. Its C++ factory is NAME_engine, in the library torchcdk_NAME."""
    converters: dict[ModelFormat, str]
    """For each format that it takes, the builder's function that makes the layer's files."""
    quantizes: bool = False
    has_autograd: bool = False
    """Whether `explain`, `grad` and `optimize` apply."""
    runs_torchscript: bool = False
    """Whether it takes a TorchScript file as it is, and a handler may call PyTorch."""
    zip_memory_mb: int = 0
    """The least memory in which it can unpack itself from a zip."""
    room_mb: int
    """About how large a model fits in a zip beside it."""


_LIBTORCH = "torchcdk.builder.engines.libtorch"
_TO_ONNX = "torchcdk.builder.engines.onnxruntime.ship:convert_for_onnxruntime"

LIBTORCH = Engine(
    name="libtorch",
    converters={
        ModelFormat.TORCHSCRIPT: f"{_LIBTORCH}.torchscript:convert_script",
        ModelFormat.EXPORTED: f"{_LIBTORCH}.aotinductor:convert_program",
        ModelFormat.AOTINDUCTOR: f"{_LIBTORCH}.aotinductor:convert_package",
    },
    has_autograd=True,
    runs_torchscript=True,
    zip_memory_mb=512,
    room_mb=130,
)
ONNXRUNTIME = Engine(
    name="onnxruntime",
    converters=dict.fromkeys(
        (ModelFormat.TORCHSCRIPT, ModelFormat.EXPORTED, ModelFormat.ONNX), _TO_ONNX
    ),
    quantizes=True,
    room_mb=220,
)

ENGINES = {engine.name: engine for engine in (LIBTORCH, ONNXRUNTIME)}
"""A model whose settings name no engine gets the first that takes it."""


def default_engine(found: ModelFormat | None) -> Engine:
    return next((engine for engine in ENGINES.values() if found in engine.converters), LIBTORCH)
