"""The image encoders of transformers and timm, and the image half of CLIP and its like."""

from collections.abc import Mapping
from typing import Any

from torchcdk.model_files.image_repository import take_images, timm_config
from torchcdk.model_files.pooling import Pooling
from torchcdk.model_files.repository import Repository, Taken


def suits(repository: Repository) -> bool:
    if timm := timm_config(repository):
        return timm.num_classes == 0
    config = repository.config
    return (
        config.architecture.endswith(("Model", "WithProjection")) and not config.is_encoder_decoder
    )


def take(repository: Repository, written: Mapping[str, Any]) -> Taken:
    if repository.modules:
        return _take_modules(repository)
    if (name := repository.config.architecture).endswith("WithProjection"):
        return take_images(repository, name, "image_embeds")
    output = "last_hidden_state" if "pooling" in written else "pooler_output"
    return take_images(repository, "AutoModel", output)


def _take_modules(repository: Repository) -> Taken:
    """Of a model that sentence-transformers saved."""
    steps: list[str] = []
    for module in repository.modules[1:]:
        if module.kind == "Pooling":
            steps += repository.read(module.path, "config.json", Pooling).modes
        else:
            steps.append(module.kind)
    keys: dict[str, Any] = {"unit_length": steps[-1:] == ["Normalize"]}
    steps = steps[: len(steps) - keys["unit_length"]]
    if steps not in ([], ["mean"], ["cls"]):
        raise repository.refusal(
            f"ends in steps that torchcdk lacks for images ({', '.join(steps)}). Save the whole "
            "model in an `export` script."
        )
    taken = take_images(repository, "AutoModel", "last_hidden_state" if steps else "pooler_output")
    taken.keys = keys | ({"pooling": steps[0]} if steps else {})
    return taken
