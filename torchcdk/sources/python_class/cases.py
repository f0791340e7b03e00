"""Finds inputs that a Python model takes, and records its answers."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import torch

from torchcdk.fitting.arguments import Assignment, Part
from torchcdk.fitting.scalars import is_scalar, usual_values
from torchcdk.fitting.sizes import Sizes, guesses, neighbours, shape_at
from torchcdk.reference.saving import outputs_of
from torchcdk.reference.tensors import ABSENT, DTYPES, Tensors
from torchcdk.spec import Input, Layout


class AnsweredInputs(NamedTuple):
    inputs: Tensors
    outputs: Tensors
    sizes: Sizes
    layout: Layout


def find_cases(
    inputs: Sequence[Input], assignments: Sequence[Assignment], model: torch.nn.Module
) -> tuple[list[AnsweredInputs], Exception | None]:
    """Cases of several sizes and values; or none, and why the first guess failed."""
    failures: list[Exception] = []

    def run(sizes: Sizes, layout: Layout, shift: float = 0) -> AnsweredInputs | None:
        return answer(draw(inputs, assignments, sizes, layout, shift), sizes, layout)

    def answer(tensors: Tensors, sizes: Sizes, layout: Layout) -> AnsweredInputs | None:
        try:
            return AnsweredInputs(tensors, outputs_of(model, tensors), sizes, layout)
        except Exception as error:
            failures.append(error)
            return None

    torch.manual_seed(0)
    hints = [size for weight in model.parameters() for size in reversed(weight.shape)]
    is_open = any(given.encoding == "image" and not given.layout for given in inputs)
    layouts: list[Layout] = ["nchw", "nhwc"] if is_open else ["nchw"]
    # Both layouts at each size, since the wrong one fits too once a width of 3 is guessed.
    tries = ((sizes, layout) for sizes in guesses(inputs, hints, {}) for layout in layouts)
    found = next((one for one in tries if run(*one)), None)
    if found is None:
        return [], failures[0]
    base, layout = found
    cases = [case for shift in (0, -3, 3) if (case := run(base, layout, shift))]
    for steps in neighbours(inputs, base):
        cases += itertools.islice(filter(None, (run(sizes, layout) for sizes in steps)), 2)
    for place, assignment in enumerate(assignments):
        for other in _other_values(inputs[assignment.input], inputs):
            tensors = list(draw(inputs, assignments, base, layout))
            tensors[place] = other
            cases += filter(None, [answer(tensors, base, layout)])
    return cases, None


def _other_values(field: Input, inputs: Sequence[Input]) -> Tensors:
    """Only small ones, since nothing stops the class here. The check tries more."""
    values = usual_values(field)[1:5] if is_scalar(field, inputs) else []
    tensors = [torch.tensor(value).to(_dtype(field)) for value in values]
    return tensors + [ABSENT] * (field.default_json == "null")


def draw(
    inputs: Sequence[Input],
    assignments: Sequence[Assignment],
    sizes: Sizes,
    layout: Layout,
    shift: float = 0,
) -> Tensors:
    return [
        torch.tensor(usual_values(field)[0], dtype=_dtype(field))
        if is_scalar(field := inputs[assignment.input], inputs)
        else _draw(field, assignment.part, sizes, layout, shift)
        for assignment in assignments
    ]


def _draw(field: Input, part: Part, sizes: Sizes, layout: Layout, shift: float) -> torch.Tensor:
    """Values of the type and shape that the handler gives. Integers may be ids, so are small."""
    shape, dtype = shape_at(field, sizes), _dtype(field)
    if field.encoding == "image" and (field.layout or layout) == "nhwc":
        shape = (*shape[:-3], *shape[-2:], shape[-3])
    if part in ("attention_mask", "token_type_ids"):
        return torch.full(shape, int(part == "attention_mask"), dtype=dtype)
    if part == "position_ids":
        return torch.arange(shape[-1], dtype=dtype).expand(shape).clone()
    if dtype.is_floating_point:
        return (torch.randn(shape) + shift).to(dtype)
    return torch.randint(256 if dtype is torch.uint8 else 2, shape).to(dtype)


def _dtype(field: Input) -> torch.dtype:
    dtype = DTYPES[field.cast or field.type]
    scaled = field.divide is not None or field.means
    return torch.float32 if scaled and not dtype.is_floating_point else dtype
