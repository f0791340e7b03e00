"""Saves a repository's model so that it keeps every size and batch, and a text's mask."""

import itertools
from pathlib import Path

import torch

from torchcdk.builder.study.repository.pretrained import Pretrained
from torchcdk.reference.saving import Saved, Unfaithful, outputs_of, prove, save_export, save_trace
from torchcdk.reference.tensors import Tensors, cause

WAYS = {"traced": "model.pt", "exported": "model.pt2"}
"""With the names of their files."""


class OnlyShortTexts(Unfaithful):
    def __init__(self, fault: Unfaithful, most_tokens: int) -> None:
        super().__init__(str(fault))
        self.most_tokens = most_tokens


def save(model: Pretrained, way: str, file: Path) -> None:
    """Raises Unfaithful."""
    try:
        with torch.no_grad():
            if way == "traced":
                saved = save_trace(model, next(model.cases()), file)
            else:
                saved = save_export(model, next(model.cases()), file, model.free_axes)
    except Exception as error:
        raise Unfaithful(cause(error)) from error
    good = 0
    for inputs in itertools.islice(model.cases(), 1, None):
        length = inputs[0].shape[1]
        if fault := _fault(model, saved, inputs):
            is_longer = 0 < good < length and len(inputs[0]) == 1
            most = is_longer and _most_tokens(model, saved, good, length)
            raise OnlyShortTexts(fault, most) if most else fault
        good = max(good, length)


def _fault(model: Pretrained, saved: Saved, inputs: Tensors) -> Unfaithful | None:
    try:
        prove(saved, model, [(inputs, outputs_of(model, inputs))])
    except Unfaithful as fault:
        return fault
    except (IndexError, RuntimeError):
        pass  # `max_length` may be more than the model takes
    except Exception as error:
        return Unfaithful(cause(error))
    return None


def _most_tokens(model: Pretrained, saved: Saved, good: int, bad: int) -> int | None:
    """Where a model's Python goes another way for longer texts, the last length before that."""
    while good + 1 < bad:
        middle = (good + bad) // 2
        if (inputs := model.one_text(middle)) is None:
            return None
        good, bad = (good, middle) if _fault(model, saved, inputs) else (middle, bad)
    return good
