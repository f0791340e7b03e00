"""Compares each shipped file with the original, output by output.

That decides only where the replies cannot: under a written `tolerance`, with a custom handler, and
where the function cannot be run.
"""

from dataclasses import dataclass, field

from torchcdk.builder.engines.libtorch.torchscript import UNCHANGED, save_unchanged
from torchcdk.builder.job import LayerJob
from torchcdk.builder.study.formats import open_shipped
from torchcdk.builder.study.parity import Divergence, Parity, measure
from torchcdk.builder.study.runner import Runner
from torchcdk.builder.study.shipment import Conversion, Order
from torchcdk.doubts import Doubt
from torchcdk.errors import BuildError
from torchcdk.reference.tensors import Outputs


@dataclass
class Verdict:
    lines: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    parity: Parity | None = None
    """Of the file that lies farthest from the original."""
    refusal: str | None = None
    """If that is past the tolerance."""
    outputs: list[Outputs] = field(default_factory=list)
    operations: dict[str, str] = field(default_factory=dict)
    """The graph of each reply field's operations, for an engine that needs one."""


def compare_forms(job: LayerJob, order: Order, conversion: Conversion, original: Runner) -> Verdict:
    spec, verdict = job.spec, Verdict()
    decides = spec.tolerance is not None or job.custom_handler
    tolerance = spec.model_tolerance
    if spec.tolerance is None:
        tolerance = max(tolerance, original.rounding)

    for form in conversion.forms:
        line = form.line
        if order.trials and (form.is_changed or job.class_answers):
            parity = _measured(order, conversion, form.file)
            if (
                conversion.format == "torchscript"
                and form.is_changed
                and not parity.within(tolerance)
            ):
                # Freezing only adds speed, so it is given up before the build is.
                verdict.lines.append(f"The model could not be frozen: {parity.figures(tolerance)}.")
                save_unchanged(order)
                line, parity = UNCHANGED, _measured(order, conversion, form.file)
            if decides:
                line += f" Parity: {parity.figures(tolerance)}."
            if not (verdict.parity and parity.within(verdict.parity.worst_error or 0)):
                verdict.parity, verdict.outputs = parity, parity.outputs
        verdict.lines.append(line)

    if verdict.parity and not verdict.parity.within(tolerance) and spec.enforce:
        verdict.refusal = verdict.parity.refusal(
            spec, tolerance, conversion.what, conversion.advice
        )
        if decides:
            raise BuildError(verdict.refusal)
    if conversion.format == "onnx":
        _save_operations(order, verdict)
    return verdict


def _measured(order: Order, conversion: Conversion, file: str) -> Parity:
    shipped = open_shipped(order, conversion, file)
    try:
        return measure(order.spec, order.trials, shipped, order.steadiness.unsteady)
    except Divergence as divergence:
        raise BuildError(
            f"{conversion.what} does not answer as the original does: {divergence}. "
            f"{conversion.advice}."
        ) from divergence


def _save_operations(order: Order, verdict: Verdict) -> None:
    from torchcdk.builder.engines.onnxruntime.operations import save_chain  # slow to import

    for index, output in enumerate(order.spec.outputs):
        if output.operations:
            verdict.doubts += save_chain(output, order.trials, order.beside(f"op{index}"))
            verdict.operations[output.name] = order.beside(f"op{index}").name
