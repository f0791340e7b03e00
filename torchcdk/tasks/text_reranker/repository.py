"""Cross-encoders: sequence classifiers with one score."""

from collections.abc import Mapping
from typing import Any

from torchcdk.model_files.repository import Repository, Taken
from torchcdk.model_files.text_repository import is_cross_encoder, take_head, take_prompts


def suits(repository: Repository) -> bool:
    config = repository.config
    return (
        config.architecture.endswith("ForSequenceClassification")
        and len(config.labels) == 1
        and (is_cross_encoder(repository) or not config.problem_type)
    )


def take(repository: Repository, written: Mapping[str, Any]) -> Taken:
    if (count := len(repository.config.labels)) != 1:
        raise repository.refusal(
            f"gives {count} scores, and a reranker gives one. `handler: text_classifier` takes "
            "a second text as `pair`."
        )
    taken = take_head(repository, written, "AutoModelForSequenceClassification", "logits")
    take_prompts(repository, written, taken)
    return taken
