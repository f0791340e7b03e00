"""The order of work for ONNX Runtime: convert, rewrite, quantize and optimise."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx

from torchcdk.builder.engines.libtorch.torchscript import ScriptRunner
from torchcdk.builder.engines.onnxruntime import convert, optimise
from torchcdk.builder.engines.onnxruntime.checks import lost_checks
from torchcdk.builder.engines.onnxruntime.original import OnnxFileRunner
from torchcdk.builder.engines.onnxruntime.rewrites import Rewritten, rewrite
from torchcdk.builder.engines.onnxruntime.session import OrtRunner, open_shipped, ort_cause
from torchcdk.builder.engines.onnxruntime.tuned import CPU_CLASS, save_tuned
from torchcdk.builder.study.exported import ProgramRunner
from torchcdk.builder.study.rows import keeps_rows_apart, stacks_rightly
from torchcdk.builder.study.runner import Runner
from torchcdk.builder.study.shipment import Conversion, Form, Order
from torchcdk.doubts import Doubt
from torchcdk.errors import BuildError

_STAY = "Use `engine: libtorch`"


def convert_for_onnxruntime(order: Order, original: Runner) -> Conversion:
    batched = order.is_steady and keeps_rows_apart(original, order.trials)
    rewritten = _graph(order, original, batched)
    graph, form = rewritten.graph, "ONNX Runtime"
    if order.spec.quantize:
        from torchcdk.builder.engines.onnxruntime.quantize import quantize  # slow to import

        with _refusing(order, original):
            optimise.save_simplified(graph, order.scratch / "simplified.onnx")
        quantized = quantize(order, order.scratch / "simplified.onnx", order.calibration)
        graph, form = quantized.graph, f"{form}, int8"
        # Dynamic quantization takes one scale from the whole batch.
        batched = batched and not quantized.dynamic

    lines: list[str] = []
    with _refusing(order, original):
        is_tuned = not order.spec.quantize and save_tuned(order, graph, original.rounding, lines)
        if not is_tuned:
            optimise.save_portable(graph, order.target)
        batched = batched and stacks_rightly(
            open_shipped(order.target, order), order.trials, original.rounding / 10
        )
    tuned = order.beside(CPU_CLASS)
    line = f"{form}, for any CPU, {_size(order.target)}."
    if is_tuned:
        line = (
            f"{form}, for Lambda's CPU, {_size(tuned)}; for any other, {_size(order.target)} more."
        )

    what, advice = "The model converted to ONNX", _STAY
    if order.spec.quantize:
        what = f"The int8 model ({_size(order.target)})"
        advice = "Remove `quantize`, list more typical `examples`"
    elif isinstance(original, OrtRunner):
        what, advice = "The optimised model", "Give the PyTorch model instead"
    way_out = f"{_STAY}."
    if isinstance(original, OrtRunner):
        way_out = "The PyTorch model would run as it is on `engine: libtorch`."
    return Conversion(
        format="onnx",
        forms=(Form(file=order.target.name, line=line),),
        what=what,
        advice=advice,
        rows_independent=batched,
        output_names=tuple(original.output_names) if isinstance(original, OrtRunner) else (),
        tuned={"cpu_class": CPU_CLASS, "file": tuned.name, "has_all_weights": True}
        if is_tuned
        else None,
        lines=tuple(lines),
        warnings=tuple(rewritten.notes.warnings),
        doubts=(
            *lost_checks(order, original, rewritten.graph),
            *(Doubt("onnx_operators", f"{text} {way_out}") for text in rewritten.notes.doubts),
        ),
    )


def _graph(order: Order, original: Runner, batched: bool) -> Rewritten:
    if isinstance(original, OnnxFileRunner):
        return original.rewritten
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
    return rewrite(
        path, order.scratch / "rewritten.onnx", finite_inputs=order.spec.has_finite_inputs
    )


def _from_torchscript(order: Order, batched: bool, path: Path) -> None:
    """The first axis varies too where batch items may be stacked, if the exporter allows it."""
    inputs = order.trials[0].sample.tensors
    varying = [[axis for axis, size in enumerate(shape) if size == -1] for shape in order.shapes()]
    positions = [feed.position for feed in order.fit.feeds]
    stacked = [sorted({0, *axes}) for axes in varying] if batched else varying
    try:
        convert.from_torchscript(ScriptRunner(order.source, positions), inputs, stacked, path)
    except Exception:
        if stacked == varying:
            raise
        convert.from_torchscript(ScriptRunner(order.source, positions), inputs, varying, path)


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
