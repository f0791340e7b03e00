"""transformers' DETR and its like."""

from collections.abc import Mapping
from typing import Any

from torchcdk.model_files.image_repository import take_images
from torchcdk.model_files.repository import Repository, Taken


def suits(repository: Repository) -> bool:
    return repository.config.architecture.endswith("ForObjectDetection")


def take(repository: Repository, written: Mapping[str, Any]) -> Taken:
    taken = take_images(repository, "AutoModelForObjectDetection", "logits", "pred_boxes")
    taken.labels = repository.config.labels
    return taken
