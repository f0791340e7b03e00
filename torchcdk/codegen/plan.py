"""A Spec as the assets/plan.json that lambda_src/handler/plan.cpp reads."""

import json
import math
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from torchcdk.spec import HOOK_ASSETS, Argument, Hooks, Input, Operation, Output, Spec, TypeArgument
from torchcdk.tasks import TASKS, as_tensors
from torchcdk.tasks.options import request_options

PLAN = "plan.json"
LABELS = "labels.json"
TABLE = "table.json"
TOKENIZER = "tokenizer.bin"
"""The assets that a plan names. A main.cpp that declares its own settings names them too."""

_VERSION = 1
_IMAGE_STEPS = {
    *("resize", "crop", "channels", "draft", "interpolation", "max_size", "size_divisor"),
    *("letterbox", "order", "rounding", "fit_inside"),
}


def plan_file(spec: Spec) -> bytes:
    return _file([_model(spec)])


def model_folder(name: str) -> str:
    """Where a listed model's files lie, both among the assets and in the layer."""
    return f"models/{name}"


def joined_plan(alone: Mapping[str, bytes]) -> bytes:
    """The plan of listed models, from that of each by its name."""
    models = []
    for name, plan in alone.items():
        [model] = json.loads(plan)["models"]
        folder = model_folder(name)
        path = PurePosixPath("/opt", folder, PurePosixPath(model["model"]).relative_to("/opt"))
        models.append({"name": name, "assets": folder, **model, "model": str(path)})
    return _file(models)


def _file(models: list[dict[str, object]]) -> bytes:
    plan = _spelled({"version": _VERSION, "models": models})
    return (json.dumps(plan, ensure_ascii=False, allow_nan=False, indent=2) + "\n").encode()


def _spelled(value: Any) -> Any:
    """JSON has no number for NaN and infinity, so those become "nan", "inf" and "-inf"."""
    if isinstance(value, dict):
        return {key: _spelled(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_spelled(part) for part in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _model(spec: Spec) -> dict[str, object]:
    return {
        "model": spec.model,
        "task": _task(spec),
        "engine": {"name": spec.engine, "grad": spec.grad, "optimize": spec.optimize},
        "inputs": [_input(given, spec) for given in spec.inputs],
        "outputs": [_output(output) for output in spec.outputs],
        "labels": LABELS if spec.labels else None,
        "table": TABLE if spec.is_table else None,
        "text": spec.model_dump(include={"prompts", "truncation_side", "truncate"}),
        "explain": spec.explain,
        "metrics": spec.metrics,
    } | ({"hooks": _hooks(spec.hooks)} if spec.hooks else {})


def _hooks(hooks: Hooks) -> dict[str, object]:
    file = f"{HOOK_ASSETS}/{hooks.file.name}"
    return {"file": file, "preprocess": hooks.preprocess, "postprocess": hooks.postprocess}


def _task(spec: Spec) -> dict[str, object]:
    """The three steps, where they can stand in for a task, read fewer of a request's options."""
    options, steps = TASKS[spec.task].cpp, as_tensors(spec)
    return {
        "name": spec.task,
        "options": options(spec) if options else {},
        "parameters": request_options(spec),
        "step_parameters": None if TASKS[steps.task].cpp else request_options(steps),
    }


def _input(given: Input, spec: Spec) -> dict[str, object]:
    fields = given.model_dump(
        include={"name", "encoding", "type", "shape", "columns", "prompt"}
        | {"cast", "divide", "means", "stddevs"}
    )
    fields |= {"pad": given.pad or (), "default": given.default_json}
    if given.encoding == "text":
        fields |= {"most_tokens": spec.most_tokens, "decoder": {"tokenizer": TOKENIZER}}
    if TASKS[spec.task].text_field:
        fields["most_tokens"] = spec.most_tokens
    if given.encoding == "audio":
        fields["decoder"] = {"sample_rate": given.sample_rate}
    if given.encoding == "image":
        frame = given.pad if given.spans_padding else None
        fields["decoder"] = given.model_dump(include=_IMAGE_STEPS) | {"frame": frame}
    return fields


def _output(output: Output) -> dict[str, object]:
    fields = output.model_dump(exclude={"select", "operations", "picture"})
    return fields | {"from": output.select, "operations": list(map(_operation, output.operations))}


def _operation(operation: Operation) -> dict[str, object]:
    name = f"{operation.name}.{operation.overload}".removesuffix(".")
    return {"name": name, "arguments": list(map(_argument, operation.arguments))}


def _argument(argument: Argument) -> object:
    if isinstance(argument, TypeArgument):
        return {"type": argument.type}
    if isinstance(argument, tuple):
        has_reals = any(isinstance(item, float) for item in argument)
        return {"reals": list(map(float, argument))} if has_reals else {"integers": argument}
    return {"real": argument} if isinstance(argument, float) else argument
