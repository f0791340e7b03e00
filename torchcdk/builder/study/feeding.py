"""Finds how the model takes what a request gives: in which order, type, layout and length."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress

from torchcdk.builder.study.plain_arguments import (
    check_can_be_fed,
    fitted_to_argument,
    ignored_input,
)
from torchcdk.builder.study.runners.isolation import Isolated, TooCostly
from torchcdk.builder.study.runners.runner import Parameter, Runner
from torchcdk.builder.study.trials import find_trials, size_guesses
from torchcdk.doubts import Doubt
from torchcdk.errors import Misfit
from torchcdk.fitting.arguments import Assignment, request_parts
from torchcdk.fitting.scalars import bind_any
from torchcdk.reference.base import Reference
from torchcdk.reference.extremes import LONGEST_TEXT
from torchcdk.reference.fit import Bounds, Feed, ModelFit
from torchcdk.reference.generated import TEXTS, Spread, generate, words
from torchcdk.reference.samples import Trial, Value
from torchcdk.reference.tensors import TYPE_NAMES
from torchcdk.spec import Input, Spec

_SHORT_TEXTS = (8, 16, 32, 64, 4)
_USUAL_FIXED_LENGTHS = (128, 256, 384, 512, 77, 100, 200)
_MOST_HINTS = 16


def first_fit(spec: Spec, model: Runner) -> tuple[ModelFit, list[Doubt]]:
    """What the model's declarations settle. Raises Misfit."""
    for formal in model.parameters:
        if not formal.optional:
            check_can_be_fed(formal)
    binding = bind_any(spec.inputs, model.parameters)

    feeds, doubts = [], binding.doubts
    for assignment in binding.assignments:
        field, formal = spec.inputs[assignment.input], model.parameters[assignment.position]
        feed = _fitted(_plain_feed(spec, assignment), field, formal)
        feeds.append(fitted_to_argument(feed, field, formal, spec))
        doubts += ignored_input(field, formal, spec)
    model.positions = [feed.position for feed in feeds]
    return ModelFit(input_count=len(request_parts(spec.inputs)), feeds=tuple(feeds)), doubts


def _plain_feed(spec: Spec, assignment: Assignment) -> Feed:
    is_made = assignment.part in ("token_type_ids", "position_ids")
    source = (assignment.input, "input_ids" if is_made else assignment.part)
    return Feed(
        name=spec.inputs[assignment.input].name,
        position=assignment.position,
        input=request_parts(spec.inputs).index(source),
        token_types=assignment.part == "token_type_ids",
        positions=assignment.part == "position_ids",
    )


def _fitted(feed: Feed, field: Input, formal: Parameter) -> Feed:
    changes: dict[str, object] = {
        "sizes": tuple(Bounds(least=least, most=most) for least, most in formal.bounds)
    }
    shape = formal.shape or ()
    if field.encoding == "text" and formal.dtype and TYPE_NAMES.get(formal.dtype) != "long":
        changes["type"] = TYPE_NAMES.get(formal.dtype)
    if field.encoding == "image":
        declared = len(shape) == 4 and shape[3] == field.channels != shape[1]
        changes["channels_last"] = field.layout == "nhwc" if field.layout else declared
    return feed.model_copy(update=changes)


def trials_in_either_layout(reference: Reference, model: Runner) -> list[Trial]:
    """A model may not declare how it takes an image, and refuse the usual way. Raises Misfit."""
    usual = reference.fit
    images = [one for one in reference.spec.inputs if one.encoding == "image" and not one.layout]
    if not images:
        return find_trials(reference, model)
    trials, misfit = [], None
    try:
        trials = find_trials(reference, model)
    except Misfit as error:
        misfit = error
    # A channels-last model also takes the usual layout, but only of an image three pixels wide.
    is_slim = any(
        all(trial.sample.sizes.get(f"{image.name}[3]") == image.channels for trial in trials)
        for image in images
    )
    if not is_slim:
        return trials
    names = {image.name for image in images}
    feeds = tuple(
        feed.model_copy(update={"channels_last": feed.channels_last != (feed.name in names)})
        for feed in usual.feeds
    )
    reference.fit = usual.model_copy(update={"feeds": feeds})
    with suppress(Misfit):
        return find_trials(reference, model)
    reference.fit = usual
    if misfit:
        raise misfit
    return trials


def fit_text_length(reference: Reference, model: Runner, isolated: Isolated) -> None:
    """Cuts texts to what the model can take, and pads them if it takes only one length."""
    spec, plain = reference.spec, reference.fit
    if all(field.encoding != "text" for field in spec.inputs):
        return None
    limit = min(spec.most_tokens, LONGEST_TEXT)
    values = _with_long_texts(reference, model)

    def takes(length: int) -> bool | None:
        reference.fit = _padded(reference, plain, length)
        try:
            return not isinstance(isolated(reference.sample(values).tensors), str)
        except TooCostly:
            return True
        except ValueError:  # too few for the task's own tokens, which says nothing of the model
            return None

    def settle(length: int | None, *, fixed: bool) -> None:
        fit = _padded(reference, plain, length) if length and fixed else plain
        most = length if length and length < (spec.most_tokens if fixed else limit) else None
        reference.fit = fit.model_copy(update={"most_tokens": most})

    declared = _declared_length(spec, plain, model)
    if declared:
        return settle(declared, fixed=True)
    first = next(filter(takes, _lengths(spec, model)), None)
    if first is None:
        return settle(None, fixed=False)  # the trials will say what is wrong
    if not takes(first + 1) and not takes(first - 1):
        blocks = range(limit // first * first, first, -first) if takes(2 * first) else ()
        return settle(next(filter(takes, blocks), first), fixed=True)
    length, refused = first, limit + 1
    while length + 1 < refused:
        middle = limit if refused > limit else (length + refused) // 2
        length, refused = (middle, refused) if takes(middle) else (length, middle)
    # Pooling before a dense layer lets a few lengths through beside the one that was meant.
    if first > _SHORT_TEXTS[0] and takes(first // 2) is False and not takes(first * 2):
        return settle(first, fixed=True)
    return settle(length, fixed=False)


def _with_long_texts(reference: Reference, model: Runner) -> list[Value]:
    spec = reference.spec
    if spec.examples and len(spec.inputs) > 1:
        values: Sequence[Value] = reference.examples()[0].values
    else:
        values = generate(spec, next(size_guesses(reference, model)), Spread.UNIT, 0)
    long = words(TEXTS[0], min(spec.most_tokens, LONGEST_TEXT) + 1)
    return [long if isinstance(value, str) else value for value in values]


def _text_feeds(spec: Spec, fit: ModelFit) -> list[Feed]:
    names = {field.name for field in spec.inputs if field.encoding == "text"}
    return [feed for feed in fit.feeds if feed.name in names]


def _declared_length(spec: Spec, fit: ModelFit, model: Runner) -> int | None:
    shapes = (model.parameters[feed.position].shape for feed in _text_feeds(spec, fit))
    return next((shape[-1] for shape in shapes if shape and shape[-1] > 0), None)


def _lengths(spec: Spec, model: Runner) -> Iterator[int]:
    hints = (hint for hint in dict.fromkeys(model.size_hints()) if 4 < hint <= LONGEST_TEXT)
    usual = (*_SHORT_TEXTS, spec.most_tokens, *_USUAL_FIXED_LENGTHS)
    yield from dict.fromkeys([*usual, *itertools.islice(hints, _MOST_HINTS)])


def _padded(reference: Reference, fit: ModelFit, length: int) -> ModelFit:
    parts, texts = request_parts(reference.spec.inputs), _text_feeds(reference.spec, fit)

    def padded(feed: Feed) -> Feed:
        is_ids = parts[feed.input][1] == "input_ids" and not feed.token_types
        padding = reference.padding_id if is_ids else 0
        return feed.model_copy(update={"length": length, "padding": padding})

    feeds = tuple(padded(feed) if feed in texts else feed for feed in fit.feeds)
    return fit.model_copy(update={"feeds": feeds, "most_tokens": length})


def feeding_lines(spec: Spec, fit: ModelFit, model: Runner) -> tuple[list[str], list[str]]:
    """What the report says of a fit: lines, and warnings."""
    lines, warnings = [], []
    parts = request_parts(spec.inputs)
    if [(feed.position, feed.input) for feed in fit.feeds] != [(n, n) for n in range(len(parts))]:
        assignments = []
        for feed in fit.feeds:
            made = "token_type_ids" * feed.token_types or "position_ids" * feed.positions
            part = made or parts[feed.input][1]
            given = f'"{feed.name}"' if part == "value" else f"the text's {part}"
            assignments.append(f"{model.parameters[feed.position].name} gets {given}")
        lines.append(f"Of the model's arguments, {', '.join(assignments)}.")
    for feed in (feed for feed in fit.feeds if feed.as_size and feed.sizes[0].least > 0):
        lines.append(f'The program takes "{feed.name}" only from {feed.sizes[0].least} up.')
    if any(feed.channels_last for feed in fit.feeds):
        lines.append("The model takes images with their channels last.")
    if length := next((feed.length for feed in fit.feeds if feed.length), None):
        lines.append(f"The model takes exactly {length} tokens, so shorter texts are padded.")
    if fit.most_tokens and spec.max_length:
        warnings.append(
            f"`max_length` is {spec.max_length}, but the model takes only {fit.most_tokens} "
            "tokens. Texts are cut to those."
        )
    elif fit.most_tokens:
        lines.append(f"Texts are cut to {fit.most_tokens} tokens, the most that the model takes.")
    return lines, warnings
