"""transformers' sequence classifiers, scored as its pipeline scores them."""

from collections.abc import Mapping
from typing import Any

from torchcdk.model_files.repository import Repository, Taken
from torchcdk.model_files.text_repository import is_cross_encoder, take_head, take_prompts


def suits(repository: Repository) -> bool:
    config = repository.config
    is_trained_so = bool(config.problem_type) and not is_cross_encoder(repository)
    return config.architecture.endswith("ForSequenceClassification") and (
        len(config.labels) > 1 or is_trained_so
    )


def take(repository: Repository, written: Mapping[str, Any]) -> Taken:
    config = repository.config
    taken = take_head(repository, written, "AutoModelForSequenceClassification", "logits")
    take_prompts(repository, written, taken)
    taken.labels = config.labels
    usual = "sigmoid" if len(config.labels) == 1 else "softmax"
    taken.keys["activation"] = config.activation or usual
    return taken
