"""transformers' sequence classifiers, scored as its pipeline scores them."""

from collections.abc import Mapping
from typing import Any

from torchcdk.model_files.repository import Repository
from torchcdk.model_files.text_repository import Taken, is_cross_encoder, take_head


def suits(repository: Repository) -> bool:
    config = repository.config
    is_trained_so = bool(config.problem_type) and not is_cross_encoder(repository)
    return config.architecture.endswith("ForSequenceClassification") and (
        len(config.labels) > 1 or is_trained_so
    )


def take(repository: Repository, written: Mapping[str, Any]) -> Taken:
    config = repository.config
    taken = take_head(repository, written, "AutoModelForSequenceClassification", "logits")
    taken.labels = config.labels
    if config.problem_type == "regression":
        taken.keys["activation"] = "none"
    elif config.problem_type == "multi_label_classification" or len(config.labels) == 1:
        taken.keys["activation"] = "sigmoid"
    else:
        taken.keys["activation"] = "softmax"
    return taken
