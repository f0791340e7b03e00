"""transformers' models that find an answer's span."""

from collections.abc import Mapping
from typing import Any

from torchcdk.model_files.repository import Repository, Taken
from torchcdk.model_files.text_repository import take_head


def suits(repository: Repository) -> bool:
    return repository.config.architecture.endswith("ForQuestionAnswering")


def take(repository: Repository, written: Mapping[str, Any]) -> Taken:
    auto_class = "AutoModelForQuestionAnswering"
    return take_head(repository, written, auto_class, "start_logits", "end_logits")
