"""A reply field's `from` and `operations`, in PyTorch."""

import torch

from torchcdk.reference.tensors import DTYPES, Outputs
from torchcdk.spec import Operation, Output, TypeArgument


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
    result = operator(*positional, **keywords)
    return torch.as_tensor(result[0] if isinstance(result, tuple | list) else result)
