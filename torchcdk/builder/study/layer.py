"""The order of work for one layer: try the original, convert it, compare, and describe."""

import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PurePosixPath
from typing import TypeVar

from torchcdk.builder.job import (
    CONVERSION,
    PROBES,
    ClassInputsJob,
    LayerJob,
    LayerReport,
    ModelJob,
)
from torchcdk.builder.study.answer_doubts import answer_doubts, int8_lines
from torchcdk.builder.study.empty_inputs import with_empty_sizes
from torchcdk.builder.study.expectations import expectations
from torchcdk.builder.study.finished_outputs import finished_output
from torchcdk.builder.study.formats import convert, open_model
from torchcdk.builder.study.manifest import write_manifest
from torchcdk.builder.study.padding import padding_of
from torchcdk.builder.study.python_class import (
    ClassAnswers,
    save_inputs,
    saved_answers,
    take_class_outputs,
)
from torchcdk.builder.study.runner import Runner
from torchcdk.builder.study.settling import settle
from torchcdk.builder.study.shipment import Conversion, Order
from torchcdk.builder.study.study import Study, leave_to_handler, study_model
from torchcdk.builder.study.text_arguments import loses_token_types
from torchcdk.builder.study.token_mask import token_mask
from torchcdk.builder.study.verdict import compare_forms
from torchcdk.doubts import Doubt
from torchcdk.errors import Misfit
from torchcdk.model_files.origin import Origin
from torchcdk.reference.probes import Probe, Probes
from torchcdk.tasks import TASKS

_LONGEST_PROBE = 6_000_000  # Lambda takes no larger request

J = TypeVar("J", bound=ModelJob)


@contextmanager
def _studied(job: J) -> Iterator[tuple[J, Runner, Study, Path]]:
    """The job's settings may have gained what the model says of its input."""
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        original = open_model(job.spec, job.model, Path(scratch))
        settled = settle(job, original)
        job = job.model_copy(update={"spec": settled.spec})
        study = study_model(job, original)
        study.lines[:0], study.labels = settled.lines, settled.labels
        yield job, original, study, Path(scratch)


def write_class_inputs(job: ClassInputsJob, out: Path) -> None:
    with _studied(job) as (_, original, study, _):
        save_inputs(study, original, out / "inputs.pt")


def build_layer(
    job: LayerJob, tree: Path, out: Path, ask_class: ClassAnswers | None = None
) -> LayerReport:
    """Writes the layer, as it will lie under /opt, into `tree`, and the check's probes into `out`.

    A new conversion goes into `out` too, even if the build then stops. `ask_class` takes the place
    of the files in `job.class_answers`, where the class can run in this process.
    """
    origin = Origin.of(job.model)
    target = tree / PurePosixPath(job.spec.model).relative_to("/opt")
    with _studied(job) as (job, original, study, scratch):
        job = _with_finished_outputs(job, study)
        spec = job.spec
        origin = origin.model_copy(update={"labels": origin.labels or study.labels})
        _study_replies(job, original, study, spec.labels or origin.labels)
        order = Order(
            spec=spec,
            source=job.model,
            target=target,
            scratch=scratch,
            trials=study.trials,
            calibration=study.calibration,
            fit=study.reference.fit,
            steadiness=study.steadiness,
        )
        conversion = _converted(job, order, original, out / CONVERSION)
        pads = conversion.rows_independent and not job.custom_handler
        padding = padding_of(study, original) if pads else None
        if job.class_answers:
            take_class_outputs(study, ask_class or saved_answers(job.class_answers))
        verdict = compare_forms(job, order, conversion, original)
        if not (job.custom_handler or job.by_position):
            order = with_empty_sizes(order, study, conversion, original)
        probes = (
            [] if job.custom_handler else expectations(study, verdict.outputs, original.rounding)
        )
    study.doubts += answer_doubts(study, custom_handler=job.custom_handler)
    study.lines += int8_lines(probes) if spec.quantize else []
    write_manifest(
        job, origin, order, conversion, {"operations": verdict.operations, "padding": padding}
    )

    (out / PROBES).write_text(
        Probes(
            probes=tuple(probes),
            batches=all(field.name != "instances" for field in spec.inputs),
            rounding=original.rounding,
            labels=origin.labels,
            advice=conversion.advice,
        ).model_dump_json(),
        encoding="utf-8",
    )
    return LayerReport(
        lines=(*origin.lines, *study.lines, *conversion.lines, *verdict.lines),
        warnings=(*study.warnings, *conversion.warnings),
        doubts=(*origin.doubts, *study.doubts, *conversion.doubts, *verdict.doubts),
        original=_original(job, origin),
        inputs=spec.inputs,
        outputs=spec.outputs,
        has_tuned_file=conversion.tuned is not None,
        model_error=verdict.parity.worst_error if verdict.parity else None,
        model_refusal=verdict.refusal,
        probe=_first_answered(study, probes),
    )


def _with_finished_outputs(job: LayerJob, study: Study) -> LayerJob:
    """The function is compiled for the outputs that are chosen here, unless it is the user's."""
    if job.custom_handler or job.by_position or not study.trials:
        return job
    fields = list(job.spec.outputs)
    for place, field in enumerate(fields):
        if name := finished_output(field, study.trials[0].outputs):
            fields[place] = field.model_copy(update={"select": name})
            study.lines.append(f'"{field.name}" is made from the model\'s output "{name}".')
    study.reference.spec = job.spec.model_copy(update={"outputs": tuple(fields)})
    return job.model_copy(update={"spec": study.reference.spec})


def _original(job: LayerJob, origin: Origin) -> str:
    if not job.class_answers:
        return job.spec.original or "the original model"
    if job.spec.has_model_fn:
        return f"the {origin.python_class} that model_fn returns"
    return f"the class {origin.python_class}"


def _first_answered(study: Study, probes: list[Probe]) -> str | None:
    finite = {trial.sample.request for trial in study.trials if trial.finite}
    answered = (probe.request for probe in probes if not probe.refusal)
    return next((one for one in answered if one in finite and len(one) <= _LONGEST_PROBE), None)


def _study_replies(job: LayerJob, original: Runner, study: Study, labels: tuple[str, ...]) -> None:
    if not study.trials:
        return
    reference = study.reference
    bounded = cache(lambda: original.bounded_outputs(study.trials[0].sample.tensors))
    try:
        findings = reference.study(
            [*study.trials, *study.others], labels, lambda name: name in bounded()
        )
    except Misfit as misfit:
        leave_to_handler(job, misfit, study)
        return
    if job.by_position:
        if any(scores.activation == "none" for scores in findings.scores.values()):
            study.doubts.append(
                Doubt(
                    "second_activation",
                    "The model gives probabilities, and `Form::classes` would take their softmax. "
                    "Add `.fit_to_model = true` to the `.options` of the handler's Spec.",
                )
            )
        return
    takes_pairs = "pair" in TASKS[job.spec.task].options
    if takes_pairs and loses_token_types(job.model, reference, study.samples):
        findings.notes["pairs"] = "refused"
        findings.lines.append("The model has no argument for token types, so pairs are refused.")
    mask, lines = token_mask(job.spec, reference.fit, original, study.trials)
    reference.fit = reference.fit.model_copy(
        update={"scores": findings.scores, "mask": mask, "findings": findings.notes}
    )
    study.lines += findings.lines + lines
    study.warnings += findings.warnings
    study.doubts += findings.doubts


def _converted(job: LayerJob, order: Order, original: Runner, kept: Path) -> Conversion:
    """Puts the model's files beside `order.target`, from an earlier build if there is one."""
    folder = order.target.parent
    if job.conversion:
        shutil.copytree(job.conversion / "files", folder, dirs_exist_ok=True)
        return Conversion.model_validate_json((job.conversion / "conversion.json").read_bytes())
    folder.mkdir(parents=True, exist_ok=True)
    conversion = convert(order, original)
    shutil.copytree(folder, kept / "files")
    (kept / "conversion.json").write_text(conversion.model_dump_json(), encoding="utf-8")
    return conversion
