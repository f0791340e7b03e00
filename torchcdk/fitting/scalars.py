"""Inputs of one value, such as a horizon: which arguments they go to, and the values to try."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, Protocol

from torchcdk.errors import Misfit
from torchcdk.fitting.arguments import Binding, Formal, bind
from torchcdk.fitting.names import plain
from torchcdk.spec import Input

Number = Literal["int", "float", "bool"]
Scalar = bool | int | float

_USUAL: dict[Number, tuple[Scalar, ...]] = {
    "int": (3, 2, 1, 5, 8, 13, 25, 60),
    "float": (0.5, 0.3, 1.0, 0.9, 2.5, 7.0),
    "bool": (True, False),
}
_EDGES: dict[Number, tuple[Scalar, ...]] = {
    "int": (0, -1, 120),
    "float": (0.0, -1.5, 0.001, 1000.0),
    "bool": (),
}
_FIXED = (
    " A trace, and an ONNX file made by one, keep a plain argument at its example's value. Save "
    "the model with torch.jit.script, or give its class as `model_file`."
)


class TypedFormal(Formal, Protocol):
    @property
    def other_type(self) -> str | None:
        """Its type, if it takes no tensor."""


def number_of(declared: str | None) -> Number | None:
    """What a type such as `int` or `Optional[float]` takes."""
    found = re.fullmatch(r"(?:(?:typing\.)?Optional\[)?(\w+)(?:]| \| None)?", declared or "")
    return next((kind for kind in _USUAL if found and found[1] == kind), None)


def kind_of(given: Input) -> Number:
    """What a request holds for it."""
    return (
        "bool" if given.type == "bool" else "float" if given.type in ("float", "double") else "int"
    )


def is_scalar(given: Input, inputs: Sequence[Input]) -> bool:
    """Whether it is one value that sets how the model treats its other inputs."""
    return given.shape == () and len(inputs) > 1


def default_of(given: Input) -> object:
    return json.loads(given.default_json or "null")


def usual_values(given: Input) -> list[Scalar]:
    """Its default comes first, and then the values near that."""
    values, default = _USUAL[kind_of(given)], default_of(given)
    if isinstance(default, int | float):
        near = () if given.type == "bool" or abs(default) > 10_000 else (default + 1, default * 2)
        values = (default, *near, *values)
    return list(dict.fromkeys(values))


def edge_values(given: Input) -> list[Scalar]:
    return list(_EDGES[kind_of(given)])


def bind_any(inputs: Sequence[Input], formals: Sequence[TypedFormal]) -> Binding:
    """As `bind`. An optional argument that is no tensor keeps its default, and holds no place,
    unless an input is meant for it. Raises Misfit.
    """
    inputs = [_pinned(given, formals) for given in inputs]
    named = {plain(given.argument) for given in inputs if given.argument}
    loose = [given for given in inputs if is_scalar(given, inputs) and not given.argument]

    def among(*, all_numbers: bool) -> Binding:
        places = [
            place
            for place, formal in enumerate(formals)
            if not (formal.optional and formal.other_type)
            or plain(formal.name) in named
            or (all_numbers and number_of(formal.other_type))
        ]
        found = bind(inputs, [formals[place] for place in places])
        moved = [one._replace(position=places[one.position]) for one in found.assignments]
        return Binding(moved, found.doubts)

    if not loose:
        return among(all_numbers=False)
    if not any(given.default_json for given in loose):
        with suppress(Misfit):
            return among(all_numbers=False)
    try:
        return among(all_numbers=True)
    except Misfit as misfit:
        raise Misfit(f"{misfit}{_FIXED * (len(inputs) > len(formals))}") from None


def _pinned(given: Input, formals: Sequence[TypedFormal]) -> Input:
    """A plain or optional input goes by its name, whatever the other inputs are called."""
    for formal in formals if given.argument is None else ():
        is_plain = given.shape == () and formal.other_type
        if plain(formal.name) == plain(given.name) and (is_plain or given.default_json):
            return given.model_copy(update={"argument": formal.name})
    return given
