"""The reply's fields, worked out in PyTorch to see that they fit the model's outputs."""

from collections.abc import Sequence

import torch

from torchcdk.container.model.runner import DTYPES, TYPE_NAMES, Outputs, cause, describe
from torchcdk.container.model.trials import Trial
from torchcdk.errors import Misfit
from torchcdk.spec import Operation, Output, Spec, TypeArgument


def selected_name(field: Output, outputs: Outputs) -> str | None:
    """The output that `from` names: by its name, or else by its position."""
    if field.select in outputs:
        return field.select
    try:
        return list(outputs)[int(field.select or 0)]
    except (ValueError, IndexError):
        return None


def apply(operation: Operation, tensor: torch.Tensor) -> torch.Tensor:
    operator = getattr(getattr(torch.ops.aten, operation.name), operation.overload or "default")
    positional: list[object] = [tensor]
    keywords: dict[str, object] = {}
    for formal, given in zip(operator._schema.arguments[1:], operation.arguments, strict=False):
        value = DTYPES[given.type] if isinstance(given, TypeArgument) else given
        if formal.kwarg_only:
            keywords[formal.name] = value
        else:
            positional.append(value)
    return torch.as_tensor(_first(operator(*positional, **keywords)))


def _first(result: object) -> object:
    return result[0] if isinstance(result, tuple | list) else result


def check_fields(spec: Spec, trials: Sequence[Trial], labels: Sequence[str]) -> None:
    """A field need only work in one trial: at other sizes its failure is the request's."""
    for field in spec.outputs:
        problems = [_problem(field, trial.outputs, labels) for trial in trials]
        if all(problems):
            raise Misfit(f'The reply field "{field.name}" does not fit the model: {problems[0]}')


def can_reply(spec: Spec, trial: Trial, labels: Sequence[str]) -> bool:
    """Whether the function would answer this very trial with no error."""
    return not any(
        _problem(field, trial.outputs, labels) or _overflows(field, trial.outputs)
        for field in spec.outputs
    )


def _overflows(field: Output, outputs: Outputs) -> bool:
    if field.type not in ("int", "long"):
        return False
    tensor = outputs[selected_name(field, outputs) or ""]
    for operation in field.operations:
        tensor = apply(operation, tensor.clone())
    bound = 2.0 ** (torch.iinfo(DTYPES[field.type]).bits - 1)
    return not bool((tensor.double().abs() < bound).all())


def _problem(field: Output, outputs: Outputs, labels: Sequence[str]) -> str | None:
    if not outputs:
        return "the model returns no tensor."
    name = selected_name(field, outputs)
    if name is None:
        return f"`from: {field.select}` is none of its outputs, which are {', '.join(outputs)}."
    tensor = outputs[name]
    for operation in field.operations:
        try:
            tensor = apply(operation, tensor.clone())
        except Exception as error:
            return (
                f"{operation.name} fails on {describe([tensor])}: {cause(error)}. "
                "Check `operations` and `arguments`."
            )
    return _form_problem(field, tensor, labels)


def _form_problem(field: Output, tensor: torch.Tensor, labels: Sequence[str]) -> str | None:
    found = describe([tensor])
    if tensor.dtype not in TYPE_NAMES:
        return f"a reply cannot hold {found}. Convert it to a real type in the model."
    if field.form == "item" and tensor.numel() != 1:
        return (
            f"`item: true` needs one element, but it has {found}. "
            "Drop `item`, or reduce the tensor with an operation such as argmax."
        )
    if field.form == "embedding" and (tensor.dim() not in (2, 3) or len(tensor) != 1):
        return f"an embedding needs [1, tokens, features] or [1, features], but it has {found}."
    if field.form == "classes":
        if sum(size != 1 for size in tensor.shape) > 1 or (tensor.dim() > 1 and len(tensor) != 1):
            return f"a classifier needs one score for each class, but it has {found}."
        if labels and len(labels) != tensor.numel():
            return (
                f"the model scores {tensor.numel()} classes, but there are {len(labels)} labels. "
                "Give `labels` one name for each class."
            )
    return None
