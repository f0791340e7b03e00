"""transformers' semantic segmenters."""

from collections.abc import Mapping
from typing import Any

from torchcdk.model_files.image_repository import take_images
from torchcdk.model_files.repository import Repository, Taken


def suits(repository: Repository) -> bool:
    return repository.config.architecture.endswith("ForSemanticSegmentation")


def take(repository: Repository, written: Mapping[str, Any]) -> Taken:
    taken = take_images(repository, "AutoModelForSemanticSegmentation", "logits")
    taken.labels = repository.config.labels
    return taken
