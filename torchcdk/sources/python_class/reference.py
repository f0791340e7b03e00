"""Runs the Python class on the build's own inputs, so that the function can be compared with it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import torch

from torchcdk.errors import Misfit
from torchcdk.reference.saving import outputs_or_cause
from torchcdk.sources.python_class.call import bind_class, call_with
from torchcdk.sources.script.process import ClassRun, EagerJob


def answer_cases(job: EagerJob, work: ClassRun, model: torch.nn.Module) -> None:
    answers = [
        outputs_or_cause(_taking(job, model, list(case)), list(case.values()))
        for case in torch.load(work.inputs, weights_only=True)
    ]
    torch.save(answers, work.outputs)


def _taking(job: EagerJob, model: torch.nn.Module, names: Sequence[str]) -> Any:
    if call := call_with(model, names):
        return lambda *tensors: call(model, tensors)
    # Saving changed a name, or made one up. The order is still that of the conversion.
    with suppress(Misfit):
        bound, assignments = bind_class(model, job.spec.inputs)
        if len(assignments) == len(names):
            return lambda *tensors: bound(model, tensors)
    return model
