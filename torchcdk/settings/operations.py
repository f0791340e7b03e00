"""Finds the ATen operator that `torch::name(tensor, arguments...)` calls, without torch."""

import re
from collections import defaultdict
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

from torchcdk.settings.arguments import fit, parse_arguments
from torchcdk.settings.document import Mistake, Place, nearest
from torchcdk.settings.schema import ResultKeys
from torchcdk.spec import Operation

_METHODS = {"view": "reshape", "expand": "broadcast_to", "repeat": "tile"}


class Overload(NamedTuple):
    name: str
    parameters: list[str]
    """Those after the tensor, such as `int dim` and `bool keepdim=False`."""

    def call(self, operator: str, values: list[Any]) -> tuple[int, Operation] | None:
        """The call and the cost of its conversions, or None if the values do not fit."""
        required = sum("=" not in parameter for parameter in self.parameters)
        if not required <= len(values) <= len(self.parameters):
            return None
        pairs = zip(values, self.parameters, strict=False)
        fits = [found for value, wanted in pairs if (found := fit(value, wanted.split()[0]))]
        if len(fits) < len(values):
            return None
        arguments = tuple(found.value for found in fits)
        operation = Operation(name=operator, overload=self.name, arguments=arguments)
        return sum(found.cost for found in fits), operation


@cache
def operators() -> dict[str, list[Overload]]:
    table = defaultdict(list)
    text = resources.files("torchcdk.settings").joinpath("operators.txt").read_text("utf-8")
    for name, overload, parameters in re.findall(r"^(\w+)\.?(\w*)\((.*)\)$", text, re.MULTILINE):
        table[name].append(Overload(overload, parameters.split(", ") if parameters else []))
    return dict(table)


def resolve_chain(keys: ResultKeys, place: Place) -> tuple[Operation, ...]:
    names = [keys.operations] if isinstance(keys.operations, str) else keys.operations or []
    if keys.arguments is None or isinstance(keys.arguments, list):
        entries = keys.arguments or []
    else:
        entries = [keys.arguments]
    if len(entries) > len(names):
        raise Mistake(
            (*place, "arguments"),
            f"There are more entries ({len(entries)}) than operations ({len(names)}). Entry i "
            "belongs to operation i, so several arguments go in an inner list: `[[1, true]]`.",
        )

    chain = []
    for index, name in enumerate(names):
        named_at = _at(place, "operations", keys.operations, index)
        given = index < len(entries)
        entry_at = _at(place, "arguments", keys.arguments, index) if given else named_at
        chain.append(_call(_operator(name, named_at), entries[index] if given else None, entry_at))
    return tuple(chain)


def _at(place: Place, key: str, value: Any, index: int) -> Place:
    return (*place, key, index) if isinstance(value, list) else (*place, key)


def _operator(written: str, place: Place) -> str:
    # `special::expit` is ATen's special_expit. An in-place `relu_` gives the values of `relu`.
    bare = re.sub(r"^(::)?(torch|at|aten)(::|\.)", "", written.strip())
    name = re.sub(r"::|\.", "_", bare).removesuffix("_")
    if name in operators():
        return name
    guess = _METHODS.get(name) or nearest(name, operators())
    raise Mistake(
        place,
        f"`{written}` is no torch:: function that takes a tensor and gives one."
        + (f" Did you mean `{guess}`?" if guess else ""),
    )


def _call(name: str, entry: Any, place: Place) -> Operation:
    try:
        values = parse_arguments(entry)
    except ValueError as error:
        raise Mistake(place, str(error)) from None
    overloads = operators()[name]
    if calls := [call for overload in overloads if (call := overload.call(name, values))]:
        return min(calls, key=lambda call: call[0])[1]

    forms = " or ".join(f"({', '.join(overload.parameters)})" for overload in overloads)
    came = f"{values} does not fit" if values else "no arguments are given"
    message = f"After the tensor, `{name}` takes {forms}, but {came}."
    if len(values) > 1 and any(overload.call(name, [values]) for overload in overloads):
        message += f" A list is one argument inside the entry: write the entry as [{values}]."
    elif "Tensor " in forms:
        message += " A second tensor cannot be given: do that step in the model."
    raise Mistake(place, message)
