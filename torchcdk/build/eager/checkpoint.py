"""Reads weights as training code saves them, without running anything in the file."""

import argparse
import pickle
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch

from torchcdk.build.eager.weight_sets import Place, choice, rivals, sets_in, shown
from torchcdk.errors import BuildError
from torchcdk.model_files.formats import ModelFormat, detect_format

Weights = dict[str, Any]

_WRAPPER_KEYS = ("state_dict", "model_state_dict", "model", "model_state", "net", "module")
_SHOWN_SETS = 6


def read_weights(path: Path, warn: Callable[[str], None]) -> Weights:
    if detect_format(path) is ModelFormat.SAFETENSORS:
        return _read_safetensors(path)
    checkpoint = _read_checkpoint(path)
    found = _state_dict(checkpoint)
    if found is None:
        if len(places := [shown(place) for place, _ in sets_in(checkpoint)]) > 1:
            raise BuildError(
                f"{path.name} holds several sets of weights, {' and '.join(places[:_SHOWN_SETS])}, "
                "and nothing says which to serve. Save that one in a file of its own, or under "
                'the key "model".'
            )
        raise BuildError(
            f"{path.name} holds no state_dict, at its top or under a key such as "
            '"state_dict" or "model". Save one with torch.save(model.state_dict(), path).'
        )
    place, weights = found
    if others := rivals(checkpoint, place):
        warn(choice(path.name, shown(place), others))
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
