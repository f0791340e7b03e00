"""Which code opens each format, and which ships it to each engine.

ONNX's libraries are imported only when they are needed: they take seconds to load.
"""

from pathlib import Path

from torchcdk.container.model.aotinductor import PackageRunner, ship_compiled, ship_package
from torchcdk.container.model.exported import ProgramRunner
from torchcdk.container.model.runner import Runner
from torchcdk.container.model.shipment import Order, Shipment
from torchcdk.container.model.torchscript import ScriptRunner, ship_torchscript
from torchcdk.errors import BuildError
from torchcdk.model_files.formats import ModelFormat, detect_format
from torchcdk.spec import Spec


def open_model(spec: Spec, path: Path, scratch: Path) -> Runner:
    found = detect_format(path)
    _check_engine(spec, f"{path.name} is {found.value}", found)
    if found is ModelFormat.ONNX:
        from torchcdk.container.model.ort.session import open_onnx

        return open_onnx(path)
    if found is ModelFormat.EXPORTED:
        return ProgramRunner(path)
    if found is ModelFormat.AOTINDUCTOR:
        return PackageRunner.unpack(path, scratch / "package")
    return ScriptRunner(path)


def ship(order: Order, original: Runner) -> Shipment:
    if order.spec.engine == "onnxruntime":
        from torchcdk.container.model.ort.ship import ship_onnx

        return ship_onnx(order, original)
    if isinstance(original, ProgramRunner):
        return ship_compiled(order, original)
    if isinstance(original, PackageRunner):
        return ship_package(order, original)
    assert isinstance(original, ScriptRunner)
    return ship_torchscript(order, original)


def _check_engine(spec: Spec, what: str, found: ModelFormat) -> None:
    on_libtorch = spec.engine == "libtorch"
    if on_libtorch and spec.quantize:
        raise BuildError("`quantize` needs `engine: onnxruntime`. Add that, or remove `quantize`.")
    if on_libtorch and found is ModelFormat.ONNX:
        raise BuildError(f"{what}, which libtorch cannot run. Set `engine: onnxruntime`.")
    if not on_libtorch and found is ModelFormat.AOTINDUCTOR:
        raise BuildError(
            f"{what}, compiled for libtorch. Set `engine: libtorch`, or give the exported program."
        )
    if spec.explain and found in (ModelFormat.EXPORTED, ModelFormat.AOTINDUCTOR):
        raise BuildError(
            f"{what}, which runs as compiled code with no gradients, and `explain` needs them. "
            "Give the model as TorchScript or as weights with `model_file`, or remove `explain`."
        )
