"""The image classifiers of transformers and timm."""

from collections.abc import Mapping
from typing import Any

from torchcdk.model_files.image_repository import take_images, timm_config
from torchcdk.model_files.repository import Repository, Taken


def suits(repository: Repository) -> bool:
    if timm := timm_config(repository):
        return timm.num_classes > 0
    return "ForImageClassification" in repository.config.architecture


def take(repository: Repository, written: Mapping[str, Any]) -> Taken:
    config = repository.config
    taken = take_images(repository, "AutoModelForImageClassification", "logits")
    if timm := timm_config(repository):
        taken.labels = tuple(timm.label_names or ())
    else:
        taken.labels = config.labels
    if activation := config.activation:
        taken.keys["activation"] = activation
    return taken
