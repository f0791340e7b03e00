"""The image encoders of transformers and timm, and the image half of CLIP and its like."""

from collections.abc import Mapping
from typing import Any

from torchcdk.model_files.image_repository import take_images, timm_config
from torchcdk.model_files.repository import Repository, Taken


def suits(repository: Repository) -> bool:
    if timm := timm_config(repository):
        return timm.num_classes == 0
    config = repository.config
    return (
        config.architecture.endswith(("Model", "WithProjection")) and not config.is_encoder_decoder
    )


def take(repository: Repository, written: Mapping[str, Any]) -> Taken:
    if (name := repository.config.architecture).endswith("WithProjection"):
        return take_images(repository, name, "image_embeds")
    output = "last_hidden_state" if "pooling" in written else "pooler_output"
    return take_images(repository, "AutoModel", output)
