"""All that is learned by running the original model. None of it depends on the reply's fields."""

import math
import pkgutil
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace

from torchcdk.builder.job import ModelJob
from torchcdk.builder.study import feeding
from torchcdk.builder.study.judges import more_trials
from torchcdk.builder.study.runners.isolation import Isolated, TooCostly
from torchcdk.builder.study.runners.load_errors import gpu_only, needs_gpu
from torchcdk.builder.study.runners.runner import Runner
from torchcdk.builder.study.steadiness import Steadiness, steadiness
from torchcdk.builder.study.text_arguments import settle_masks, text_doubts, with_boolean_masks
from torchcdk.builder.study.trials import find_trials, generated_samples
from torchcdk.doubts import Doubt
from torchcdk.errors import Misfit
from torchcdk.reference.arguments import other_arguments
from torchcdk.reference.base import Reference
from torchcdk.reference.extremes import extremes
from torchcdk.reference.fit import ModelFit
from torchcdk.reference.samples import Sample, Trial
from torchcdk.reference.tensors import Outputs
from torchcdk.spec import Spec
from torchcdk.tasks import TASKS

_LEAST_PATIENCE_SECONDS = 10
_MOST_VALUES = 1 << 20


@dataclass(kw_only=True)
class Study:
    reference: Reference
    trials: list[Trial] = field(default_factory=list)
    """What the model is converted and compared on. Empty if a custom handler feeds it otherwise."""
    others: list[Trial] = field(default_factory=list)
    """Further requests, for the check of the function alone."""
    refused: list[tuple[Sample, str]] = field(default_factory=list)
    steadiness: Steadiness = field(default_factory=Steadiness)
    labels: tuple[str, ...] = ()
    """Those in the model's own file."""
    lines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    @property
    def samples(self) -> list[Sample]:
        answered = [trial.sample for trial in (*self.trials, *self.others)]
        return answered + [sample for sample, _ in self.refused]


def reference_for(spec: Spec, fit: ModelFit) -> Reference:
    reference: Reference = pkgutil.resolve_name(TASKS[spec.task].reference)(spec, fit)
    return reference


def study_model(job: ModelJob, spec: Spec, model: Runner) -> Study:
    """`spec` is the job's, with what the model's own files add."""
    reference = reference_for(spec, ModelFit(input_count=0, feeds=()))
    study = Study(reference=reference, doubts=model.doubts())
    with Isolated(model) as isolated:
        try:
            _find_fit(job, model, isolated, study)
        except Misfit as misfit:
            if needs_gpu(misfit.__cause__):
                raise gpu_only(job.model.name, "its code names the device") from misfit
            reference.fit, model.positions = ModelFit(input_count=0, feeds=()), None
            leave_to_handler(job, misfit, study)
            return study
        if spec.quantize != "none":
            study.trials += more_trials(reference, model, study.trials)
        start = time.monotonic()
        study.steadiness = steadiness(model, study.trials)
        if not job.custom_handler:
            patience = _LEAST_PATIENCE_SECONDS + 20 * (time.monotonic() - start)
            _try_others(study, model, isolated, patience)
    return study


def leave_to_handler(job: ModelJob, misfit: Misfit, study: Study) -> None:
    """Hand-edited C++ may feed the model, and read it, otherwise than the settings say."""
    if not job.custom_handler:
        raise Misfit(f"{job.spec.path.name}: {misfit}") from misfit
    study.lines.append(f"Left to the custom handler, and unchecked: {misfit}")


def _find_fit(job: ModelJob, model: Runner, isolated: Isolated, study: Study) -> None:
    spec, reference = study.reference.spec, study.reference
    reference.fit, doubts = feeding.first_fit(spec, model)
    study.trials = _first_trials(reference, model, isolated)
    lines, of_masks = settle_masks(reference, model, study.trials)
    if lines:
        study.trials = find_trials(reference, model)
    study.lines, study.warnings = feeding.feeding_lines(spec, reference.fit, model)
    study.lines += lines
    study.doubts += (*doubts, *of_masks, *text_doubts(job.model, reference, study.trials[0].sample))


def _first_trials(reference: Reference, model: Runner, isolated: Isolated) -> list[Trial]:
    def search() -> list[Trial]:
        feeding.fit_text_length(reference, model, isolated)
        return feeding.trials_in_either_layout(reference, model)

    other = with_boolean_masks(reference, model)
    try:
        return search()
    except Misfit:
        if other:
            reference.fit = other
            with suppress(Misfit):
                return search()
        raise


def _size(outputs: Outputs) -> int:
    return sum(tensor.numel() for tensor in outputs.values())


def _try_others(study: Study, model: Runner, isolated: Isolated, patience: float) -> None:
    spec, base = study.reference.spec, study.trials[0].sample
    made = list(generated_samples(study.reference, base.sizes)) if spec.examples else []
    made += [*study.reference.more_requests(), *extremes(study.reference, base)]
    # A generated text may have grown to several rows, of which the trials ran only the first.
    ran = {id(trial.sample.tensors) for trial in study.trials}
    samples = [
        row for trial in study.trials for row in trial.sample.rest if id(row.tensors) not in ran
    ]
    samples += [row for sample in made for row in (sample, *sample.rest)]
    skipped: list[str] = []

    def ask(sample: Sample, most_values: float = math.inf) -> bool:
        """False if it costs too much."""
        with suppress(TooCostly):
            answer = isolated(sample.tensors, patience / (len(skipped) + 1) ** 2)
            if isinstance(answer, str) or _size(answer) <= most_values:
                _keep(study, sample, answer)
                return True
        skipped.append(sample.label)
        return False

    for sample in samples:
        ask(sample)
    # A plain argument may set the work, as a factor to enlarge a photo by does.
    most_values = max(_MOST_VALUES, 4 * _size(study.trials[0].outputs))
    notable = {
        feed.name: model.parameters[feed.position].notable for feed in study.reference.fit.feeds
    }
    for series in other_arguments(study.reference, base, notable):
        for sample in series:
            if not ask(sample, most_values):
                break
    if skipped:
        study.lines.append(
            f"Not compared, since the model takes too much time or memory: {'; '.join(skipped)}."
        )


def _keep(study: Study, sample: Sample, answer: Outputs | str) -> None:
    if isinstance(answer, str):
        study.refused.append((sample, answer))
        return
    # Beside examples, made-up values bind only where nothing says that they may be far off.
    spec = study.reference.spec
    is_loose = (
        spec.quantize == "int8" or spec.tolerance is not None or not Trial(sample, answer).finite
    )
    if is_loose and sample.kind == "ordinary":
        sample = replace(sample, kind="extreme")
    study.others.append(Trial(sample, answer))
