"""transformers' token classifiers."""

from collections.abc import Mapping
from typing import Any

from torchcdk.model_files.repository import Repository, Taken
from torchcdk.model_files.text_repository import take_head


def suits(repository: Repository) -> bool:
    return repository.config.architecture.endswith("ForTokenClassification")


def take(repository: Repository, written: Mapping[str, Any]) -> Taken:
    taken = take_head(repository, written, "AutoModelForTokenClassification", "logits")
    taken.labels = repository.config.labels
    return taken
