"""Which of a model's arguments each input goes to."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from torchcdk.doubts import Doubt
from torchcdk.errors import Misfit
from torchcdk.fitting.names import likeness, plain
from torchcdk.spec import Input

Part = Literal["value", "input_ids", "attention_mask", "token_type_ids", "position_ids"]
"""A text gives the last four, and any other input its one value."""

# Other names for a text's parts. The first match wins: `token_type_ids` has "ids" in it too.
_TEXT_NAMES: dict[Part, str] = {
    "position_ids": r"^pos(ition)?(s|_?ids?)?$",
    "token_type_ids": r"token_?type|type_?ids|segment|^(types|segs?|seg_ids)$",
    "attention_mask": r"mask",
    "input_ids": r"^input_(word_)?ids$",
}
_NOT_OF_A_TEXT = re.compile(
    r"position|^pos$|label|decoder|past|embeds|(head|padding|pad)_mask|length|(^|_)lens?$|offsets"
)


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
    doubts: list[Doubt]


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
    routes = [Route(n, *part) for n, part in enumerate(released_parts(inputs))]
    _check_count(routes, inputs, formals)
    way_out = "List the inputs in the order of the model's arguments."
    return Binding(routes, list(_contradictions(routes, inputs, formals, way_out)))


def bind(inputs: Sequence[Input], formals: Sequence[Formal]) -> Binding:
    """By `argument`, then by name if every name is an argument's, else by position.

    Raises Misfit.
    """
    routes = _written_routes(inputs, formals)
    routes += _named_text_routes(inputs, formals, routes)
    # A text whose mask is known by name need not have an argument's name itself.
    left = [
        index
        for index in _waiting(inputs, routes)
        if all(route.input != index for route in routes)
        or _position(inputs[index].name, formals) is not None
    ]

    for candidates in (_by_name(inputs, left, formals, routes), []):
        filled = _fill(inputs, formals, [*routes, *candidates])
        if not _unfilled(filled, formals):
            break
    routes = sorted(_paired(filled, routes))
    _check_count(routes, inputs, formals)
    way_out = "Give each input an `argument` to settle it."
    return Binding(routes, list(_contradictions(routes, inputs, formals, way_out)))


def _position(name: str, formals: Sequence[Formal]) -> int | None:
    for names, wanted in (
        ([formal.name for formal in formals], name),
        ([plain(formal.name) for formal in formals], plain(name)),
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


def _named_text_routes(
    inputs: Sequence[Input], formals: Sequence[Formal], taken: list[Route]
) -> list[Route]:
    """The parts for which the model names one argument for each text."""
    texts = [index for index, given in enumerate(inputs) if given.encoding == "text"]
    claimed = {_position(given.name, formals) for given in inputs if given.encoding != "text"}
    names = {n: plain(formals[n].name) for n in _free(formals, taken) if n not in claimed}
    routes = []
    for part, pattern in _TEXT_NAMES.items():
        exact = [n for n, name in names.items() if name == part]
        alike = [n for n, name in names.items() if re.search(pattern, name)]
        if part == "position_ids":  # A model that can make its own knows best where they start.
            exact, alike = [], [n for n in alike if not formals[n].optional]
        else:
            alike = [n for n in alike if not _NOT_OF_A_TEXT.search(names[n])]
        matches = (exact or alike)[:1] if len(texts) == 1 else alike
        is_written = any(route.part == part for route in taken)
        if len(matches) == len(texts) and not is_written:
            for position, text in zip(matches, texts, strict=True):
                routes.append(Route(position, text, part))
                del names[position]
    return routes


def _paired(routes: list[Route], named: list[Route]) -> list[Route]:
    """Gives the first of the named masks to the text whose ids come first, and so on."""
    texts = [route.input for route in sorted(routes) if route.part == "input_ids"]
    for part in ("attention_mask", "token_type_ids", "position_ids"):
        if sides := sorted(route for route in named if route.part == part):
            routes = [route for route in routes if route not in sides]
            routes += (side._replace(input=text) for side, text in zip(sides, texts, strict=True))
    return routes


def _waiting(inputs: Sequence[Input], routes: Sequence[Route]) -> list[int]:
    placed = {(route.input, route.part) for route in routes}
    return [n for n, given in enumerate(inputs) if (n, _first_part(given)) not in placed]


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
    waiting = _waiting(inputs, taken)
    overflow = len(formals)
    for index, given in enumerate(inputs):
        if index in waiting:
            waiting.remove(index)
            routes.append(Route(free.pop(0) if free else overflow, index, _first_part(given)))
            overflow += routes[-1].position == overflow
        if given.encoding != "text":
            continue
        own = {route.part for route in routes if route.input == index}
        unmasked = sum(
            later.encoding == "text" and all(r[1:] != (n, "attention_mask") for r in routes)
            for n, later in enumerate(inputs[index + 1 :], start=index + 1)
        )
        for part in ("attention_mask", "token_type_ids"):
            kept = len(waiting) + unmasked * (part == "token_type_ids")
            if part in own or len(free) <= kept:
                continue
            is_needed = sum(not formals[n].optional for n in free) > kept
            if (is_needed or part == "attention_mask") and _suits(formals[free[0]], part):
                routes.append(Route(free.pop(0), index, part))
    return routes


def _suits(formal: Formal, part: Part) -> bool:
    """A mask or zeros in place of positions or labels would give wrong answers and no error."""
    name = plain(formal.name)
    is_needed_mask = part == "attention_mask" and "mask" in name and not formal.optional
    return is_needed_mask or not _NOT_OF_A_TEXT.search(name)


def _free(formals: Sequence[Formal], routes: Sequence[Route]) -> list[int]:
    return [n for n in range(len(formals)) if all(route.position != n for route in routes)]


def _unfilled(routes: Sequence[Route], formals: Sequence[Formal]) -> list[str]:
    return [formals[n].name for n in _free(formals, routes) if not formals[n].optional]


def _names(formals: Sequence[Formal]) -> str:
    return ", ".join(formal.name for formal in formals)


def _check_count(routes: list[Route], inputs: Sequence[Input], formals: Sequence[Formal]) -> None:
    given = [
        inputs[route.input].name
        + ("" if route.part in ("value", "input_ids") else f".{route.part}")
        for route in routes
    ]
    missing = _unfilled(routes, formals)
    if missing or any(route.position >= len(formals) for route in routes):
        raise Misfit(
            f"The model takes {len(formals)} input(s) ({_names(formals)}), but the settings give "
            f"{len(given)} ({', '.join(given)}). "
            + (f"Nothing goes to {', '.join(missing)}. " if missing else "")
            + "List one entry under `input` for each; a text gives its ids, its attention mask "
            "and its token types."
        )


def _contradictions(
    routes: list[Route], inputs: Sequence[Input], formals: Sequence[Formal], way_out: str
) -> Iterator[Doubt]:
    """Each input whose name is more like that of an argument that it does not go to."""

    def meant(route: Route) -> str:
        source = inputs[route.input]
        is_first = route.part == _first_part(source)
        return (is_first and source.argument) or (
            source.name if route.part == "value" else route.part
        )

    fed = {route.position: meant(route) for route in routes}
    could_skip = len(routes) > sum(not formal.optional for formal in formals)
    for position, name in fed.items():
        own = formals[position].name
        for place, formal in enumerate(formals):
            rival = likeness(fed[place], formal.name) if place in fed else 0 if could_skip else 1
            if likeness(name, formal.name) > max(likeness(name, own), rival):
                yield Doubt(
                    "argument_order",
                    f'"{name}" goes to the argument {own} by its position, though the model has '
                    f"an argument {formal.name}. {way_out}",
                )
                break
