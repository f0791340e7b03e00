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
from torchcdk.sources.python_class.weight_sets import TOP, Place, rivals, sets_in, several_sets

Weights = dict[str, Any]

_WRAPPER_KEYS = ("state_dict", "model_state_dict", "model", "model_state", "net", "module")


def read_weights(path: Path, chosen: str | None) -> Weights:
    """`chosen` is the settings' `weights`: keys, then a prefix of the names, joined by dots."""
    is_safetensors = detect_format(path) is ModelFormat.SAFETENSORS
    checkpoint = _read_safetensors(path) if is_safetensors else _read_checkpoint(path)
    if chosen:
        return _chosen(checkpoint, chosen, path.name)
    found = _state_dict(checkpoint)
    if found is None:
        if len(places := [place for place, _ in sets_in(checkpoint)]) > 1:
            raise several_sets(path.name, map(".".join, places))
        raise BuildError(
            f"{path.name} holds no state_dict, at its top or under a key such as "
            '"state_dict" or "model". Save one with torch.save(model.state_dict(), path).'
        )
    place, weights = found
    if others := rivals(checkpoint, place):
        raise several_sets(path.name, map(".".join, (place, *others)))
    return weights


def _chosen(checkpoint: object, name: str, file: str) -> Weights:
    value, rest = checkpoint, [part for part in name.split(".") if part]
    while rest and isinstance(value, Mapping) and rest[0] in value:
        value = value[rest.pop(0)]
    if name == TOP and isinstance(value, Mapping):
        value = {key: item for key, item in value.items() if torch.is_tensor(item)} or value
    prefix = "".join(f"{part}." for part in rest)
    _, weights = _state_dict(value) or ((), {})
    weights = {k.removeprefix(prefix): item for k, item in weights.items() if k.startswith(prefix)}
    if not weights:
        places = ", ".join(".".join(place) or TOP for place, _ in sets_in(checkpoint))
        raise BuildError(
            f"`weights: {name}` names no state_dict in {file}, and no prefix of its names. "
            f"Its tensors lie under: {places or 'no key'}."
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


def _state_dict(value: object, place: Place = ()) -> tuple[Place, Weights] | None:
    if not isinstance(value, Mapping):
        return None
    for key in _WRAPPER_KEYS:
        if found := _state_dict(value.get(key), (*place, key)):
            return found
    if any(isinstance(item, torch.Tensor) for item in value.values()):
        return place, {str(key): item for key, item in value.items()}
    inside = (_state_dict(item, (*place, str(key))) for key, item in value.items())
    nested = list(filter(None, inside))
    return nested[0] if len(nested) == 1 else None
