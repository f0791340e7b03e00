"""What the tasks share whose labels come with the request."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator

from torchcdk.spec import Spec
from torchcdk.tasks.task import Keys

# lambda_src/tasks/candidates.cpp has the same limits.
MOST_LABELS = 1000
_MOST_BYTES = 4096

OPTIONS = ("labels", "candidate_labels", "hypothesis_template", "top_k")


def checked_labels(labels: Sequence[str]) -> Sequence[str]:
    if not 0 < len(labels) <= MOST_LABELS:
        raise ValueError(f"Give from 1 to {MOST_LABELS} labels")
    if not all(label.strip() and len(label.encode()) <= _MOST_BYTES for label in labels):
        raise ValueError(f"A label is empty, or has over {_MOST_BYTES} bytes")
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise ValueError(f'The label "{repeated[0]}" is there twice')
    return labels


def checked_template(template: str) -> str:
    if "{}" not in template or template.count("{") + template.count("}") != 2:
        raise ValueError("The template needs one {} for the label, and no other brace")
    if len(template.encode()) > _MOST_BYTES:
        raise ValueError(f"The template has over {_MOST_BYTES} bytes")
    return template


class CandidateKeys(Keys):
    candidate_labels: Annotated[list[str], AfterValidator(checked_labels)] | None = None
    """For a zero-shot task: the labels to choose from, where a request has no `labels`."""
    hypothesis_template: Annotated[str, AfterValidator(checked_template)] | None = None
    """For a zero-shot task: the sentence that each label is put into, at its `{}`. A request may
    give its own. If not given, that of transformers' pipeline."""


def planned(spec: Spec) -> dict[str, object]:
    keys = dict(spec.task_keys)
    return {"labels": keys.pop("candidate_labels") or [], **keys}
