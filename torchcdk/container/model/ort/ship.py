"""The order of work for ONNX Runtime: convert, quantize, optimise, and check each file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx

from torchcdk.container.model.exported import ProgramRunner
from torchcdk.container.model.ort import convert, optimise
from torchcdk.container.model.ort.operations import save_chain
from torchcdk.container.model.ort.session import OrtRunner, ort_cause
from torchcdk.container.model.parity import Parity, measure
from torchcdk.container.model.rows import rows_independent
from torchcdk.container.model.runner import Runner
from torchcdk.container.model.samples import argument_fields
from torchcdk.container.model.shipment import Order, Shipment
from torchcdk.container.model.torchscript import ScriptRunner
from torchcdk.errors import BuildError

_STAY = "Use `engine: libtorch`"
_LARGEST_TUNED = 105_000_000  # two copies of a larger model would not fit in a zip


def ship_onnx(order: Order, original: Runner) -> Shipment:
    batched = not order.unsteady and rows_independent(original, order.trials)
    graph = _graph(order, original, batched)
    shipment = Shipment(format="onnx")
    if isinstance(original, OrtRunner):
        shipment.output_names = original.output_names

    form = "ONNX Runtime"
    if order.spec.quantize:
        from torchcdk.container.model.ort.quantize import quantize  # slow to import

        with _refusing(order, original):
            optimise.save_simplified(graph, order.scratch / "simplified.onnx")
        quantized = quantize(order, order.scratch / "simplified.onnx")
        graph, form = quantized.graph, f"{form}, int8"
        # Dynamic quantization takes one scale from the whole batch.
        batched = batched and not quantized.dynamic
        if quantized.static:
            shipment.lines.append("int8 is measured on the examples that calibrated it.")

    with _refusing(order, original):
        optimise.save_portable(graph, order.target)
        files = {"any CPU": order.target, **_tuned(order, graph, shipment)}
    for cpu, path in files.items():
        line = f"{form}, for {cpu}, {_size(path)}."
        if order.trials:
            shipped = OrtRunner(path, list(order.trials[0].outputs))
            parity = _check(order, original, shipped)
            line += f" Parity: {parity.figures(order.spec.tolerance)}."
            batched = batched and rows_independent(shipped, order.trials)
            if not (shipment.parity and parity.within(shipment.parity.worst_error or 0)):
                shipment.parity = parity
        shipment.lines.append(line)
    shipment.rows_independent = batched

    for index, field in enumerate(order.spec.outputs):
        if field.operations:
            shipment.lines += save_chain(field, order.trials, order.beside(f"op{index}"))
            shipment.operations[field.name] = order.beside(f"op{index}").name
    return shipment


def _graph(order: Order, original: Runner, batched: bool) -> Path:
    if isinstance(original, OrtRunner):
        return order.source
    if not order.trials:
        raise BuildError(
            f"{order.source.name} can be converted to ONNX only if the settings' `input` describes "
            f"what the custom handler gives the model. Correct it. {_STAY} otherwise."
        )
    path = order.scratch / "model.onnx"
    try:
        if isinstance(original, ProgramRunner):
            onnx.save(convert.from_program(original.program), path)
        else:
            assert isinstance(original, ScriptRunner)
            _from_torchscript(order, batched, path)
    except Exception as error:
        raise _unconvertible(order, original, convert.obstacle(error)) from error
    return path


def _from_torchscript(order: Order, batched: bool, path: Path) -> None:
    """The first axis varies too where batch items may be stacked, if the exporter allows it."""
    inputs = order.trials[0].sample.tensors
    varying = [
        [axis for axis, size in enumerate(field.shape) if isinstance(size, str) or size == -1]
        for _, field in argument_fields(order.spec)
    ]
    stacked = [sorted({0, *axes}) for axes in varying] if batched else varying
    try:
        convert.from_torchscript(ScriptRunner(order.source), inputs, stacked, path)
    except Exception:
        if stacked == varying:
            raise
        convert.from_torchscript(ScriptRunner(order.source), inputs, varying, path)


def _tuned(order: Order, graph: Path, shipment: Shipment) -> dict[str, Path]:
    """A file is laid out for one class of CPU only if it can be checked here."""
    if not order.trials or order.target.stat().st_size > _LARGEST_TUNED:
        return {}
    cpu_class = optimise.cpu_class(order.scratch)
    if cpu_class is None:
        shipment.lines.append(
            "This builder's CPU lacks AVX2, so the model was checked on other kernels than "
            "Lambda's, and float convolutions ship without their faster layout."
        )
        return {}
    path = order.beside(cpu_class)
    if not optimise.save_tuned(graph, path):
        return {}
    shipment.tuned = {"cpu_class": cpu_class, "file": path.name}
    return {cpu_class.upper(): path}


def _check(order: Order, original: Runner, shipped: Runner) -> Parity:
    with _refusing(order, original):
        parity = measure(order.spec, order.trials, shipped, order.unsteady)
    if order.spec.quantize:
        advice = "Remove `quantize`, list more typical `examples`"
        parity.enforce(order.spec, f"The int8 model ({_size(order.target)})", advice)
    elif isinstance(original, OrtRunner):
        parity.enforce(order.spec, "The optimised model", "Give the PyTorch model instead")
    else:
        parity.enforce(order.spec, "The model converted to ONNX", _STAY)
    return parity


def _size(path: Path) -> str:
    size = path.stat().st_size
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


@contextmanager
def _refusing(order: Order, original: Runner) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise _unconvertible(order, original, ort_cause(error)) from error


def _unconvertible(order: Order, original: Runner, reason: str) -> BuildError:
    if isinstance(original, OrtRunner):
        return BuildError(f"{order.source.name} cannot be optimised by ONNX Runtime: {reason}.")
    return BuildError(
        f"{order.source.name} cannot be converted for ONNX Runtime: {reason}. "
        "`engine: libtorch` runs the model as it is."
    )
