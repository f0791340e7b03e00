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


class Assignment(NamedTuple):
    position: int
    """Of the model's argument."""
    input: int
    """The place of the input in the settings."""
    part: Part


@dataclass
class Binding:
    assignments: list[Assignment]
    """In the order of the model's arguments. An optional argument may have none."""
    doubts: list[Doubt]


def request_parts(inputs: Sequence[Input]) -> list[tuple[int, Part]]:
    """The tensors that the handler's `preprocess` gives, in its order."""
    text: tuple[Part, ...] = ("input_ids", "attention_mask")
    return [
        (index, part)
        for index, given in enumerate(inputs)
        for part in (text if given.encoding == "text" else ("value",))
    ]


def skipped_arguments(
    inputs: Sequence[Input], formals: Sequence[Formal], positions: Sequence[int]
) -> Iterator[Doubt]:
    """For a trace or a graph that takes only the arguments at `positions`.

    A hand-edited handler may pass its tensors on in order, and they would reach other arguments.
    """
    first = positions[: len(request_parts(inputs))]
    if skipped := [formals[n] for n in range(len(first)) if n not in first]:
        yield Doubt(
            "argument_order",
            f"The converted model takes only {_names([formals[n] for n in positions])}, and not "
            f"{_names(skipped)}. The handler passes its tensors on in order, so turn its "
            "`fit_to_model` on, or give each input the `argument` that it goes to.",
        )


def contradicted_order(inputs: Sequence[Input], formals: Sequence[Formal]) -> Iterator[Doubt]:
    """For a hand-edited handler that passes its tensors on in order."""
    places = zip(range(len(formals)), request_parts(inputs), strict=False)
    assignments = [Assignment(place, *part) for place, part in places]
    way_out = "List the inputs in the order of the model's arguments, or turn `fit_to_model` on."
    yield from _contradictions(assignments, inputs, formals, way_out)


def bind(inputs: Sequence[Input], formals: Sequence[Formal]) -> Binding:
    """By `argument`, then by name if every name is an argument's, else by position.

    Raises Misfit.
    """
    assignments = _written_assignments(inputs, formals)
    assignments += _named_text_assignments(inputs, formals, assignments)
    # A text whose mask is known by name need not have an argument's name itself.
    left = [
        index
        for index in _waiting(inputs, assignments)
        if all(assignment.input != index for assignment in assignments)
        or _position(inputs[index].name, formals) is not None
    ]

    for candidates in (_by_name(inputs, left, formals, assignments), []):
        filled = _fill(inputs, formals, [*assignments, *candidates])
        if not _unfilled(filled, formals):
            break
    assignments = sorted(_paired(filled, assignments))
    _check_count(assignments, inputs, formals)
    way_out = "Give each input an `argument` to settle it."
    return Binding(assignments, list(_contradictions(assignments, inputs, formals, way_out)))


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


def _written_assignments(inputs: Sequence[Input], formals: Sequence[Formal]) -> list[Assignment]:
    assignments: list[Assignment] = []
    for index, given in enumerate(inputs):
        if given.argument is None:
            continue
        position = _position(given.argument, formals)
        if position is None:
            raise Misfit(
                f"`argument: {given.argument}` is none of the model's arguments, which are "
                f"{_names(formals)}."
            )
        if any(assignment.position == position for assignment in assignments):
            raise Misfit(f"Two inputs have `argument: {given.argument}`. Change one.")
        assignments.append(Assignment(position, index, _first_part(given)))
    return assignments


def _named_text_assignments(
    inputs: Sequence[Input], formals: Sequence[Formal], taken: list[Assignment]
) -> list[Assignment]:
    """The parts for which the model names one argument for each text."""
    texts = [index for index, given in enumerate(inputs) if given.encoding == "text"]
    claimed = {_position(given.name, formals) for given in inputs if given.encoding != "text"}
    names = {n: plain(formals[n].name) for n in _free(formals, taken) if n not in claimed}
    assignments = []
    for part, pattern in _TEXT_NAMES.items():
        exact = [n for n, name in names.items() if name == part]
        alike = [n for n, name in names.items() if re.search(pattern, name)]
        if part == "position_ids":  # A model that can make its own knows best where they start.
            exact, alike = [], [n for n in alike if not formals[n].optional]
        else:
            alike = [n for n in alike if not _NOT_OF_A_TEXT.search(names[n])]
        matches = (exact or alike)[:1] if len(texts) == 1 else alike
        is_written = any(assignment.part == part for assignment in taken)
        if len(matches) == len(texts) and not is_written:
            for position, text in zip(matches, texts, strict=True):
                assignments.append(Assignment(position, text, part))
                del names[position]
    return assignments


def _paired(assignments: list[Assignment], named: list[Assignment]) -> list[Assignment]:
    """Gives the first of the named masks to the text whose ids come first, and so on."""
    texts = [
        assignment.input for assignment in sorted(assignments) if assignment.part == "input_ids"
    ]
    for part in ("attention_mask", "token_type_ids", "position_ids"):
        if sides := sorted(assignment for assignment in named if assignment.part == part):
            assignments = [assignment for assignment in assignments if assignment not in sides]
            assignments += (
                side._replace(input=text) for side, text in zip(sides, texts, strict=True)
            )
    return assignments


def _waiting(inputs: Sequence[Input], assignments: Sequence[Assignment]) -> list[int]:
    placed = {(assignment.input, assignment.part) for assignment in assignments}
    return [n for n, given in enumerate(inputs) if (n, _first_part(given)) not in placed]


def _by_name(
    inputs: Sequence[Input], left: list[int], formals: Sequence[Formal], taken: list[Assignment]
) -> list[Assignment]:
    free, assignments = _free(formals, taken), []
    for index in left:
        position = _position(inputs[index].name, formals)
        if position is None or position not in free:
            return []
        free.remove(position)
        assignments.append(Assignment(position, index, _first_part(inputs[index])))
    return assignments


def _fill(
    inputs: Sequence[Input], formals: Sequence[Formal], taken: list[Assignment]
) -> list[Assignment]:
    """Gives the free arguments, in order, to what has none yet."""
    assignments = list(taken)
    free = _free(formals, taken)
    waiting = _waiting(inputs, taken)
    overflow = len(formals)
    for index, given in enumerate(inputs):
        if index in waiting:
            waiting.remove(index)
            assignments.append(
                Assignment(free.pop(0) if free else overflow, index, _first_part(given))
            )
            overflow += assignments[-1].position == overflow
        if given.encoding != "text":
            continue
        own = {assignment.part for assignment in assignments if assignment.input == index}
        unmasked = sum(
            later.encoding == "text" and all(r[1:] != (n, "attention_mask") for r in assignments)
            for n, later in enumerate(inputs[index + 1 :], start=index + 1)
        )
        for part in ("attention_mask", "token_type_ids"):
            kept = len(waiting) + unmasked * (part == "token_type_ids")
            if part in own or len(free) <= kept:
                continue
            is_needed = sum(not formals[n].optional for n in free) > kept
            if (is_needed or part == "attention_mask") and _suits(formals[free[0]], part):
                assignments.append(Assignment(free.pop(0), index, part))
    return assignments


def _suits(formal: Formal, part: Part) -> bool:
    """A mask or zeros in place of positions or labels would give wrong answers and no error."""
    name = plain(formal.name)
    is_needed_mask = part == "attention_mask" and "mask" in name and not formal.optional
    return is_needed_mask or not _NOT_OF_A_TEXT.search(name)


def _free(formals: Sequence[Formal], assignments: Sequence[Assignment]) -> list[int]:
    filled = {assignment.position for assignment in assignments}
    return [n for n in range(len(formals)) if n not in filled]


def _unfilled(assignments: Sequence[Assignment], formals: Sequence[Formal]) -> list[str]:
    return [formals[n].name for n in _free(formals, assignments) if not formals[n].optional]


def _names(formals: Sequence[Formal]) -> str:
    return ", ".join(formal.name for formal in formals)


def _check_count(
    assignments: list[Assignment], inputs: Sequence[Input], formals: Sequence[Formal]
) -> None:
    given = [
        inputs[assignment.input].name
        + ("" if assignment.part in ("value", "input_ids") else f".{assignment.part}")
        for assignment in assignments
    ]
    missing = _unfilled(assignments, formals)
    if missing or any(assignment.position >= len(formals) for assignment in assignments):
        raise Misfit(
            f"The model takes {len(formals)} input(s) ({_names(formals)}), but the settings give "
            f"{len(given)} ({', '.join(given)}). "
            + (f"Nothing goes to {', '.join(missing)}. " if missing else "")
            + "List one entry under `input` for each; a text gives its ids, its attention mask "
            "and its token types."
        )


def _contradictions(
    assignments: list[Assignment], inputs: Sequence[Input], formals: Sequence[Formal], way_out: str
) -> Iterator[Doubt]:
    """Each input whose name is more like that of an argument that it does not go to."""

    def meant(assignment: Assignment) -> str:
        source = inputs[assignment.input]
        is_first = assignment.part == _first_part(source)
        return (is_first and source.argument) or (
            source.name if assignment.part == "value" else assignment.part
        )

    fed = {assignment.position: meant(assignment) for assignment in assignments}
    could_skip = len(assignments) > sum(not formal.optional for formal in formals)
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
