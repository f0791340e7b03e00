"""Gets the model from a SageMaker inference script, as its container does."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import torch

from torchcdk.errors import BuildError
from torchcdk.sources.python_class.model_class import import_file


def call_model_fn(script: Path, model_dir: Path) -> torch.nn.Module:
    model_fn = import_file(script).model_fn
    arguments: list[object] = [str(model_dir)]
    parameters = list(inspect.signature(model_fn).parameters.values())
    if parameters[1:] and (parameters[1].name == "context" or _is_required(parameters[1])):
        properties = {"model_dir": str(model_dir), "gpu_id": None, "batch_size": 1}
        arguments.append(SimpleNamespace(system_properties=properties))
    model = _only_module(model_fn(*arguments), script)
    while isinstance(model, torch.nn.DataParallel):
        model = model.module
    with suppress(NotImplementedError):  # An exported program stays in the mode of its export.
        model.eval()
    return model.cpu()


def _is_required(parameter: inspect.Parameter) -> bool:
    is_plain = parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
    return is_plain and parameter.default is parameter.empty


def _only_module(result: object, script: Path) -> torch.nn.Module:
    """Many a script returns its tokenizer or its labels along with the model."""
    if isinstance(result, Mapping):
        parts = list(result.values())
    else:
        parts = list(result) if isinstance(result, tuple | list) else [result]
    modules = [part for part in parts if isinstance(part, torch.nn.Module)]
    if len(modules) != 1:
        kinds = ", ".join(type(part).__name__ for part in modules or parts)
        raise BuildError(
            f"model_fn in {script.name} must return one torch.nn.Module, alone or in a tuple or "
            f"a dict, but it returns {len(modules) or 'none'} ({kinds}). Write a model_fn that "
            "returns the whole model as one, and name its file in `model_file`."
        )
    return modules[0]
