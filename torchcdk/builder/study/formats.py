"""Which code opens each format. ONNX's libraries take seconds to load, so each is named as text."""

import pkgutil
from collections.abc import Callable
from pathlib import Path

from torchcdk.builder.study.runners.runner import Runner
from torchcdk.builder.study.shipment import Conversion, Shipment
from torchcdk.doubts import Doubt
from torchcdk.engines import ENGINES, default_engine
from torchcdk.errors import BuildError
from torchcdk.model_files.formats import ModelFormat, detect_format
from torchcdk.spec import Spec

_RUNNERS = "torchcdk.builder.study.runners"
_LIBTORCH = "torchcdk.builder.engines.libtorch"
_ONNXRUNTIME = "torchcdk.builder.engines.onnxruntime"
_OPENERS = {
    ModelFormat.TORCHSCRIPT: f"{_RUNNERS}.torchscript:open_script",
    ModelFormat.EXPORTED: f"{_RUNNERS}.exported:open_program",
    ModelFormat.AOTINDUCTOR: f"{_LIBTORCH}.aotinductor:open_package",
    ModelFormat.ONNX: f"{_ONNXRUNTIME}.original:open_onnx",
}
_SHIPPED_OPENERS = {
    "torchscript": f"{_LIBTORCH}.torchscript:open_shipped",
    "aotinductor": f"{_LIBTORCH}.aotinductor:open_shipped",
    "onnx": f"{_ONNXRUNTIME}.session:open_shipped",
}


def open_model(spec: Spec, path: Path, scratch: Path) -> Runner:
    found = detect_format(path)
    _check_engine(spec, f"{path.name} is {found.value}", found)
    opener: Callable[[Path, Spec, Path], Runner] = pkgutil.resolve_name(_OPENERS[found])
    return opener(path, spec, scratch)


def convert(shipment: Shipment, original: Runner) -> Conversion:
    name = ENGINES[shipment.spec.engine].converters[detect_format(shipment.source)]
    converter: Callable[[Shipment, Runner], Conversion] = pkgutil.resolve_name(name)
    return converter(shipment, original)


def open_shipped(shipment: Shipment, conversion: Conversion) -> Runner:
    name = _SHIPPED_OPENERS[conversion.format]
    opener: Callable[[Shipment], Runner] = pkgutil.resolve_name(name)
    return opener(shipment)


def save_operations(
    shipment: Shipment, conversion: Conversion
) -> tuple[dict[str, str], list[Doubt]]:
    """The file of each reply field's operations, for an engine that cannot run them as data."""
    if conversion.format != "onnx" or not any(one.operations for one in shipment.spec.outputs):
        return {}, []
    from torchcdk.builder.engines.onnxruntime.operations import save_chains

    return save_chains(shipment)


def _check_engine(spec: Spec, what: str, found: ModelFormat) -> None:
    engine = ENGINES[spec.engine]
    if spec.quantize != "none" and not engine.quantizes:
        raise BuildError("`quantize` needs `engine: onnxruntime`. Add that, or remove `quantize`.")
    if found not in engine.converters:
        other = " or give the exported program" if found is ModelFormat.AOTINDUCTOR else ""
        raise BuildError(
            f"{what}, which {engine.name} cannot run. "
            f"Set `engine: {default_engine(found).name}`{other}."
        )
    if spec.explain and found is not ModelFormat.TORCHSCRIPT:
        raise BuildError(
            f"{what}, which runs as compiled code with no gradients, and `explain` needs them. "
            "Give the model as TorchScript or as weights with `model_file`, or remove `explain`."
        )
