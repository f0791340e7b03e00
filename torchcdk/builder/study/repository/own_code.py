"""Tells an `auto_map` that is left over from one that the model needs.

A model that is new to transformers brings its own code, and keeps naming it once transformers has
taken it in. Other code takes the place of a class that transformers had all along.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import transformers

from torchcdk.doubts import Doubt
from torchcdk.errors import BuildError
from torchcdk.model_files.repository import OWN_CODE

_CLASS_KEYS = {
    "tokenizer_config.json": ("tokenizer_class",),
    "preprocessor_config.json": ("image_processor_type", "feature_extractor_type"),
}
_OF_PRETRAINING = ("pooler", "cls.", "lm_head", "predictions", "vocab_", "decoder.")


def check_classes(folder: Path) -> None:
    """Raises BuildError if transformers lacks a class that the repository's code stands for."""
    config = _read(folder / "config.json")
    if config.get("auto_map") and config.get("model_type") not in transformers.CONFIG_MAPPING:
        raise BuildError(OWN_CODE)
    for file, keys in _CLASS_KEYS.items():
        config = _read(folder / file)
        names = (str(config.get(key)).removesuffix("Fast") for key in keys)
        if config.get("auto_map") and not any(hasattr(transformers, name) for name in names):
            raise BuildError(OWN_CODE)


def doubts_of(model: Any, folder: Path, auto_class: str, unused: Iterable[str]) -> list[Doubt]:
    """Whether the class that was loaded is the one that was trained. It left weights `unused`."""
    config = _read(folder / "config.json")
    code, loaded = config.get("auto_map") or {}, type(model).__name__
    trained = (config.get("architectures") or [loaded])[0]
    is_known = hasattr(transformers, trained)
    layers = [key for key in unused if not any(word in key for word in _OF_PRETRAINING)]
    layers = sorted(key for key in layers if key.endswith("weight"))
    if auto_class in code and not (is_known and "AutoConfig" in code):
        sign = f"names its own code, {code[auto_class]}, which torchcdk never runs"
    elif layers and (code or not is_known):
        sign = f"was saved from a {trained}, with weights that would go unused, such as {layers[0]}"
    else:
        return []
    message = (
        f"The repository {sign}. transformers' {loaded} takes its place, and may answer otherwise. "
        "Load the model yourself in an `export` script."
    )
    return [Doubt("library_difference", message)]


def _read(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes())) if file.exists() else {}
