"""Requests that bring their own labels, and their replies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from torch import Tensor

from torchcdk.reference.base import NoReply
from torchcdk.reference.probes import Expected
from torchcdk.spec import Spec

MADE_UP_LABELS = ["travel", "a dog", "money", "red", "cooking", "the sea", "bad news"]


def with_options(request: Mapping[str, Any]) -> dict[str, Any]:
    """With its `parameters` at the top level, and its labels as a list under one name."""
    parameters = request.get("parameters") or {}
    given = (*parameters.items(), *request.items())
    flat = {key: value for key, value in given if value is not None and key != "parameters"}
    labels = flat.pop("candidate_labels", flat.get("labels"))
    if isinstance(labels, str):
        labels = [label.strip() for label in labels.split(",") if label.strip()]
    if labels is None:
        return flat
    if not (labels and isinstance(labels, list) and all(isinstance(one, str) for one in labels)):
        raise ValueError('its "labels" are not a list of strings')
    return flat | {"labels": labels}


@dataclass(frozen=True)
class Choice:
    labels: Sequence[str]
    template: str
    top_k: int

    @classmethod
    def of(cls, spec: Spec, request: Mapping[str, Any]) -> "Choice":
        keys = spec.task_keys
        choice = cls(keys["candidate_labels"], keys["hypothesis_template"], spec.outputs[-1].top_k)
        return replace(
            choice,
            labels=request.get("labels", choice.labels),
            template=request.get("hypothesis_template", choice.template),
            top_k=request.get("top_k", choice.top_k),
        )

    @property
    def hypotheses(self) -> list[str]:
        return [self.template.replace("{}", label) for label in self.labels]

    def expected(self, probabilities: Tensor) -> Expected:
        if not probabilities.isfinite().all():
            raise NoReply("its scores are NaN or infinite")
        value = {"top_k": self.top_k, "rows": [probabilities.tolist()], "labels": self.labels}
        measure = "torchcdk.reference.distances:CHOSEN_CLASSES"
        return Expected(name="classes", measure=measure, value=value)

    def reply(self, scores: Mapping[str, float]) -> dict[str, Any]:
        """From a pipeline's scores, which are best first."""
        classes = [
            {"index": self.labels.index(label), "label": label, "probability": score}
            for label, score in scores.items()
        ]
        return {"classes": classes[: self.top_k]}
