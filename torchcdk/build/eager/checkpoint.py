"""Reads weights as training code saves them, without running anything in the file."""

import argparse
import pickle
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from torchcdk.errors import BuildError
from torchcdk.model_files.formats import ModelFormat, detect_format

Weights = dict[str, Any]

_WRAPPER_KEYS = ("state_dict", "model_state_dict", "model", "model_state", "net", "module")


def read_weights(path: Path) -> Weights:
    if detect_format(path) is ModelFormat.SAFETENSORS:
        return _read_safetensors(path)
    weights = _state_dict(_read_checkpoint(path))
    if weights is None:
        raise BuildError(
            f"{path.name} holds no state_dict, at its top or under a key such as "
            '"state_dict" or "model". Save one with torch.save(model.state_dict(), path).'
        )
    return weights


def _read_safetensors(path: Path) -> Weights:
    try:
        from safetensors import SafetensorError
        from safetensors.torch import load_file
    except ImportError:
        raise BuildError(f"To read {path.name}, run `pip install safetensors`.") from None
    try:
        return load_file(path)
    except SafetensorError as error:
        raise BuildError(f"{path.name} is damaged ({error}). Download or save it again.") from None


def _read_checkpoint(path: Path) -> object:
    if hasattr(torch.serialization, "add_safe_globals"):
        torch.serialization.add_safe_globals([argparse.Namespace])  # training scripts save theirs
    try:
        with path.open("rb") as file:
            return torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        named = re.search(r"GLOBAL (\S+)", str(error))
        raise BuildError(
            f"{path.name} holds pickled Python objects{f' ({named[1]})' if named else ''}, and "
            "loading those could run any code. Save only the weights, with "
            "torch.save(model.state_dict(), path)."
        ) from None
    except (RuntimeError, EOFError) as error:
        raise BuildError(
            f"{path.name} cannot be read by torch {torch.__version__}: {error}"
        ) from None


def _state_dict(value: object) -> Weights | None:
    if not isinstance(value, Mapping):
        return None
    for key in _WRAPPER_KEYS:
        if found := _state_dict(value.get(key)):
            return found
    if any(isinstance(item, torch.Tensor) for item in value.values()):
        return {str(key): item for key, item in value.items()}
    nested = [found for item in value.values() if (found := _state_dict(item))]
    return nested[0] if len(nested) == 1 else None
