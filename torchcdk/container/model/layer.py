"""The order of work for one layer: load, try, check the settings, ship, describe."""

import tempfile
import warnings
from pathlib import Path, PurePosixPath

from torchcdk.container.job import LayerJob, LayerReport
from torchcdk.container.model.fields import can_reply, check_fields, selected_name
from torchcdk.container.model.formats import open_model, ship
from torchcdk.container.model.load_errors import gpu_only, needs_gpu
from torchcdk.container.model.manifest import write_manifest
from torchcdk.container.model.runner import Runner
from torchcdk.container.model.samples import to_request
from torchcdk.container.model.shipment import Order
from torchcdk.container.model.trials import Trial, find_trials, unsteady_outputs
from torchcdk.errors import Misfit
from torchcdk.model_files.origin import Origin

_LONGEST_PROBE = 6_000_000  # Lambda takes no larger request
_SURE = 0.99


def build_layer(job: LayerJob, out: Path) -> LayerReport:
    """Writes the layer's tree, as it will lie under /opt, into `out`."""
    spec, origin = job.spec, Origin.of(job.model)
    target = out / PurePosixPath(spec.model).relative_to("/opt")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        original = open_model(spec, job.model, Path(scratch))
        trials, notes = _try_settings(job, original, spec.labels or origin.labels)
        order = Order(
            spec=spec,
            source=job.model,
            target=target,
            scratch=Path(scratch),
            trials=trials,
            unsteady=unsteady_outputs(original, trials),
        )
        shipment = ship(order, original)
    write_manifest(job.name, origin, order, shipment)
    parity = shipment.parity
    return LayerReport(
        lines=(*origin.lines, *notes, *shipment.lines, *_caveats(order)),
        worst_error=parity.worst_error if parity else None,
        top1_agreement=parity.top1_agreement if parity else None,
        probe=None if job.custom_handler else _probe(order, spec.labels or origin.labels),
    )


def _try_settings(
    job: LayerJob, original: Runner, labels: tuple[str, ...]
) -> tuple[list[Trial], list[str]]:
    trials: list[Trial] = []
    try:
        trials = find_trials(job.spec, original)
        check_fields(job.spec, trials, labels)
    except Misfit as misfit:
        if needs_gpu(misfit.__cause__):
            raise gpu_only(job.model.name, "its code names the device") from misfit
        if not job.custom_handler:
            raise Misfit(f"{job.spec.path.name}: {misfit}") from misfit
        return trials, [f"Left to the custom handler, and unchecked: {misfit}"]
    return trials, []


def _caveats(order: Order) -> list[str]:
    caveats = []
    if order.unsteady:
        caveats.append(
            f"The model's answer changes from call to call (output "
            f"{', '.join(sorted(order.unsteady))}), so those values went unchecked. "
            "If that is not meant, call eval() before tracing or exporting it."
        )
    if order.trials and not any(trial.finite for trial in order.trials):
        caveats.append(
            "The model's output held NaN or infinity for every input tried. "
            "List real requests under `examples` for a check that means more."
        )
    if order.spec.quantize and _always_sure(order):
        caveats.append(
            "The model was sure of every input tried, and int8 errs most where it is unsure. "
            "List some borderline requests under `examples` to see that error."
        )
    return caveats


def _always_sure(order: Order) -> bool:
    scores = [
        trial.outputs[name].flatten().double()
        for field in order.spec.outputs
        for trial in order.trials
        if field.form == "classes" and (name := selected_name(field, trial.outputs))
    ]
    return bool(scores) and all((row.softmax(0) > _SURE).any() for row in scores)


def _probe(order: Order, labels: tuple[str, ...]) -> str | None:
    """A request for which every field of the reply can be made."""
    for trial in order.trials:
        if trial.finite and can_reply(order.spec, trial, labels):
            request = to_request(order.spec, trial.sample)
            return request if len(request) <= _LONGEST_PROBE else None
    return None
