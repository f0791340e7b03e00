"""How the settings' inputs reach the arguments of a class's `forward`."""

import inspect
import keyword
import re
from collections.abc import Sequence
from dataclasses import dataclass
from inspect import Parameter
from typing import Any

import torch

from torchcdk.fitting.arguments import Assignment, request_parts
from torchcdk.fitting.scalars import bind_any, number_of
from torchcdk.reference.tensors import Tensors, as_number, is_absent
from torchcdk.spec import Input


@dataclass(frozen=True)
class ForwardArgument:
    name: str
    optional: bool = False
    default: object = None
    is_keyword: bool = False
    takes_list: bool = False
    """As a detector does. It gets the first axis unbound."""
    other_type: str | None = None
    """Its type, if it is declared as a plain number."""

    def value_of(self, tensor: torch.Tensor, *, numbers: bool) -> object:
        if is_absent(tensor):
            return self.default if self.optional else None
        is_number = self.other_type or isinstance(self.default, int | float)
        if is_number and not tensor.dim():
            if not numbers:
                return tensor.long() if tensor.dtype is torch.int32 else tensor
            return float(as_number(tensor)) if self.other_type == "float" else as_number(tensor)
        return list(tensor.unbind()) if self.takes_list else tensor


@dataclass(frozen=True)
class Call:
    arguments: Sequence[ForwardArgument]
    positions: Sequence[int]
    """Of the arguments that get a tensor."""
    numbers: bool = True
    """Whether a plain argument gets a number. A trace would keep that, and so is given tensors."""

    def __call__(self, model: Any, tensors: Tensors, *, keywords: bool = True) -> object:
        """Without `keywords` all goes by position, as it does in a function."""
        given = dict(zip(self.positions, tensors, strict=True))
        ordered, named = [], {}
        for position, argument in enumerate(self.arguments[: max(given, default=-1) + 1]):
            value = argument.default
            if position in given:
                value = argument.value_of(given[position], numbers=self.numbers)
            if not (keywords and argument.is_keyword):
                ordered.append(value)
            elif position in given:
                named[argument.name] = value
        return model(*ordered, **named)

    def as_module(self, model: torch.nn.Module) -> torch.nn.Module:
        """A module that takes just these tensors, under their names, which a trace then keeps."""
        names = ", ".join(_identifier(self.arguments[n].name) for n in self.positions)
        scope: dict[str, Any] = {"__call": self}
        exec(f"def forward(self, {names}): return __call(self.model, [{names}])", scope)
        module: torch.nn.Module = type("Bound", (torch.nn.Module,), {"forward": scope["forward"]})()
        module.model, module.training = model, False
        return module


def bind_class(model: torch.nn.Module, inputs: Sequence[Input]) -> tuple[Call, list[Assignment]]:
    """Raises Misfit."""
    arguments = _arguments(model, inputs)
    assignments = bind_any(inputs, arguments).assignments
    return Call(arguments, [assignment.position for assignment in assignments]), assignments


def call_with(model: torch.nn.Module, names: Sequence[str]) -> Call | None:
    """The call that passes these arguments by name, if `forward` has them all."""
    arguments = [_declared(one) for one in _parameters(model) if not _is_variadic(one)]
    known = [argument.name for argument in arguments]
    return Call(arguments, [known.index(n) for n in names]) if set(names) <= set(known) else None


def _arguments(model: torch.nn.Module, inputs: Sequence[Input]) -> list[ForwardArgument]:
    """`*args` or `**kwargs` stands for as many arguments as the inputs still need."""
    parameters, parts = _parameters(model), request_parts(inputs)
    kinds = {parameter.kind for parameter in parameters}
    declared = [_declared(one) for one in parameters if not _is_variadic(one)]
    known = {argument.name for argument in declared}
    written = [given.argument for given in inputs if given.argument]
    extra = [name for name in written if name not in known and Parameter.VAR_KEYWORD in kinds]
    keywords = [argument for argument in declared if argument.is_keyword]
    ordered = [argument for argument in declared if not argument.is_keyword]

    if Parameter.VAR_POSITIONAL in kinds:
        wanted = {*written, *(given.name for given in inputs), *(part for _, part in parts)}
        named = sum(not one.optional or one.name in wanted for one in keywords) + len(extra)
        ordered += [ForwardArgument(f"args_{n}") for n in range(len(parts) - len(ordered) - named)]
    elif Parameter.VAR_KEYWORD in kinds and (lack := len(parts) - len(declared) - len(extra)) > 0:
        names = [
            inputs[index].name if part == "value" else part
            for index, part in parts
            if part == "attention_mask" or not inputs[index].argument
        ]
        extra += [name for name in dict.fromkeys(names) if name not in known][-lack:]
    return [*ordered, *keywords, *(ForwardArgument(name, is_keyword=True) for name in extra)]


def _parameters(model: torch.nn.Module) -> list[Parameter]:
    if schema := getattr(model.forward, "schema", None):  # TorchScript, which a `model_fn` loaded
        return [
            Parameter(
                _identifier(one.name),
                Parameter.KEYWORD_ONLY if one.kwarg_only else Parameter.POSITIONAL_OR_KEYWORD,
                default=one.default_value if one.has_default_value() else Parameter.empty,
                annotation=str(one.type),
            )
            for one in schema.arguments[1:]
        ]
    return list(inspect.signature(model.forward).parameters.values())


def _is_variadic(parameter: Parameter) -> bool:
    return parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def _declared(parameter: Parameter) -> ForwardArgument:
    declared = parameter.annotation
    return ForwardArgument(
        parameter.name,
        optional=parameter.default is not Parameter.empty,
        default=parameter.default,
        is_keyword=parameter.kind is Parameter.KEYWORD_ONLY,
        takes_list=bool(re.fullmatch(r"(typing\.)?[Ll]ist\[.*Tensor\]", str(declared))),
        other_type=number_of(declared.__name__ if isinstance(declared, type) else str(declared)),
    )


def _identifier(name: str) -> str:
    name = re.sub(r"\W|^(?=\d)", "_", name)
    return f"{name}_" if keyword.iskeyword(name) or name == "self" else name
