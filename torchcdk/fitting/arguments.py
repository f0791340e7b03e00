"""Which of a model's arguments each input goes to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from torchcdk.errors import Misfit
from torchcdk.spec import Input

Part = Literal["value", "input_ids", "attention_mask", "token_type_ids"]
"""A text gives the last three, and any other input its one value."""

# Other names for a text's parts. The first match wins: `token_type_ids` has "ids" in it too.
_TEXT_NAMES: dict[Part, str] = {
    "token_type_ids": r"token_?type|type_?ids|segment",
    "attention_mask": r"mask",
    "input_ids": r"^input_(word_)?ids$",
}
_NOT_OF_A_TEXT = re.compile(r"position|label|decoder|past|embeds|(head|padding|pad)_mask")


class Formal(Protocol):
    """What a model declares of one argument."""

    @property
    def name(self) -> str: ...

    @property
    def optional(self) -> bool: ...


class Route(NamedTuple):
    position: int
    """Of the model's argument."""
    input: int
    """The place of the input in the settings."""
    part: Part


@dataclass
class Binding:
    routes: list[Route]
    """In the order of the model's arguments. An optional argument may have none."""
    warnings: list[str] = field(default_factory=list)


def released_parts(inputs: Sequence[Input]) -> list[tuple[int, Part]]:
    """The tensors that the handler's `preprocess` gives, in its order."""
    text: tuple[Part, ...] = ("input_ids", "attention_mask")
    return [
        (index, part)
        for index, given in enumerate(inputs)
        for part in (text if given.encoding == "text" else ("value",))
    ]


def bind_by_position(inputs: Sequence[Input], formals: Sequence[Formal]) -> Binding:
    """As a handler does that ignores the manifest's `arguments`. Raises Misfit."""
    binding = Binding([Route(n, *part) for n, part in enumerate(released_parts(inputs))])
    return _checked(binding, inputs, formals)


def bind(inputs: Sequence[Input], formals: Sequence[Formal]) -> Binding:
    """By `argument`, then by name if every name is an argument's, else by position.

    Raises Misfit.
    """
    routes = _written_routes(inputs, formals)
    texts = [index for index, given in enumerate(inputs) if given.encoding == "text"]
    if len(texts) == 1:
        routes += _named_text_routes(texts[0], formals, routes)
    left = [index for index in range(len(inputs)) if all(r.input != index for r in routes)]

    for candidates in (_by_name(inputs, left, formals, routes), []):
        filled = _fill(inputs, formals, [*routes, *candidates])
        if not _unfilled(filled, formals):
            break
    return _checked(Binding(sorted(filled)), inputs, formals)


def _plain(name: str) -> str:
    """TorchScript numbers its values (`x.1`), and torch.export lowers their case."""
    return re.sub(r"\W", "_", re.sub(r"\.\d+$", "", name)).lower()


def _position(name: str, formals: Sequence[Formal]) -> int | None:
    for names, wanted in (
        ([formal.name for formal in formals], name),
        ([_plain(formal.name) for formal in formals], _plain(name)),
    ):
        if names.count(wanted) == 1:
            return names.index(wanted)
    return None


def _first_part(given: Input) -> Part:
    return "input_ids" if given.encoding == "text" else "value"


def _written_routes(inputs: Sequence[Input], formals: Sequence[Formal]) -> list[Route]:
    routes: list[Route] = []
    for index, given in enumerate(inputs):
        if given.argument is None:
            continue
        position = _position(given.argument, formals)
        if position is None:
            raise Misfit(
                f"`argument: {given.argument}` is none of the model's arguments, which are "
                f"{_names(formals)}."
            )
        if any(route.position == position for route in routes):
            raise Misfit(f"Two inputs have `argument: {given.argument}`. Change one.")
        routes.append(Route(position, index, _first_part(given)))
    return routes


def _named_text_routes(text: int, formals: Sequence[Formal], taken: list[Route]) -> list[Route]:
    """Only a model that names its ids is trusted to mean the usual by its other names."""
    free = _free(formals, taken)
    found = {route.part: route for route in taken if route.input == text}
    for part, pattern in _TEXT_NAMES.items():
        names = {n: _plain(formals[n].name) for n in free}
        exact = [n for n in free if names[n] == part]
        alike = [n for n in free if re.search(pattern, names[n])]
        alike = [n for n in alike if not _NOT_OF_A_TEXT.search(names[n])]
        if part not in found and (matches := exact or alike):
            found[part] = Route(matches[0], text, part)
            free.remove(matches[0])
    if "input_ids" not in found and found and free:
        found["input_ids"] = Route(free[0], text, "input_ids")
    return [route for route in found.values() if route not in taken]


def _by_name(
    inputs: Sequence[Input], left: list[int], formals: Sequence[Formal], taken: list[Route]
) -> list[Route]:
    free, routes = _free(formals, taken), []
    for index in left:
        position = _position(inputs[index].name, formals)
        if position is None or position not in free:
            return []
        free.remove(position)
        routes.append(Route(position, index, _first_part(inputs[index])))
    return routes


def _fill(inputs: Sequence[Input], formals: Sequence[Formal], taken: list[Route]) -> list[Route]:
    """Gives the free arguments, in order, to what has none yet."""
    routes = list(taken)
    free = _free(formals, taken)
    waiting = [n for n in range(len(inputs)) if all(route.input != n for route in taken)]
    overflow = len(formals)
    for index, given in enumerate(inputs):
        if index in waiting:
            waiting.remove(index)
            routes.append(Route(free.pop(0) if free else overflow, index, _first_part(given)))
            overflow += routes[-1].position == overflow
        if given.encoding != "text":
            continue
        own = {route.part: route.position for route in routes if route.input == index}
        named = own["input_ids"] < len(formals) and formals[own["input_ids"]].name == "input_ids"
        for part in ("attention_mask", "token_type_ids"):
            if part in own or len(free) <= len(waiting):
                continue
            formal = formals[free[0]]
            is_needed = sum(not formals[n].optional for n in free) > len(waiting)
            is_usual = part == "attention_mask" and not named
            if (is_needed or is_usual) and not _is_foreign(formal, part, named=named):
                routes.append(Route(free.pop(0), index, part))
    return routes


def _is_foreign(formal: Formal, part: Part, *, named: bool) -> bool:
    """A mask or zeros in place of positions or labels would give wrong answers and no error."""
    name = _plain(formal.name)
    if part == "attention_mask" and "mask" in name and not named:
        return False
    return bool(_NOT_OF_A_TEXT.search(name))


def _free(formals: Sequence[Formal], routes: Sequence[Route]) -> list[int]:
    return [n for n in range(len(formals)) if all(route.position != n for route in routes)]


def _unfilled(routes: Sequence[Route], formals: Sequence[Formal]) -> list[str]:
    return [formals[n].name for n in _free(formals, routes) if not formals[n].optional]


def _names(formals: Sequence[Formal]) -> str:
    return ", ".join(formal.name for formal in formals)


def _checked(binding: Binding, inputs: Sequence[Input], formals: Sequence[Formal]) -> Binding:
    given = [
        inputs[route.input].name
        + ("" if route.part in ("value", "input_ids") else f".{route.part}")
        for route in binding.routes
    ]
    missing = _unfilled(binding.routes, formals)
    if missing or any(route.position >= len(formals) for route in binding.routes):
        raise Misfit(
            f"The model takes {len(formals)} input(s) ({_names(formals)}), but the settings give "
            f"{len(given)} ({', '.join(given)}). "
            + (f"Nothing goes to {', '.join(missing)}. " if missing else "")
            + "List one entry under `input` for each; a text gives its ids, its attention mask "
            "and its token types."
        )
    for route in binding.routes:
        source, formal = inputs[route.input], formals[route.position]
        meant = source.name if route.part == "value" else route.part
        if not source.argument and _position(meant, formals) not in (None, route.position):
            binding.warnings.append(
                f'"{meant}" goes to the argument {formal.name} by its position, though the model '
                f"has an argument of that name. Give each input an `argument` to settle it."
            )
        elif route.part == "attention_mask" and re.search(r"pad\w*_mask", _plain(formal.name)):
            binding.warnings.append(
                f"The argument {formal.name} gets the attention mask, which is 1 for a token. If "
                "it wants 1 for padding, save a wrapper that inverts it."
            )
    return binding
