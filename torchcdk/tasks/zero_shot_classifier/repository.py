"""Sequence classifiers that were trained for natural language inference."""

from collections.abc import Mapping
from typing import Any

from torchcdk.model_files.repository import Repository, Taken
from torchcdk.model_files.text_repository import take_head

OFFER = "scores a text against a request's `labels`, or the settings' `candidate_labels`"


def suits(_repository: Repository) -> bool:
    return False


def also_suits(repository: Repository) -> bool:
    config = repository.config
    return config.architecture.endswith("ForSequenceClassification") and any(
        label.lower().startswith("entail") for label in config.labels
    )


def take(repository: Repository, written: Mapping[str, Any]) -> Taken:
    taken = take_head(repository, written, "AutoModelForSequenceClassification", "logits")
    taken.labels = repository.config.labels
    return taken
