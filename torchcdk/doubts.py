"""Reasons to think that a function's answers will be wrong. Each stops the build until accepted."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from torchcdk.errors import BuildError

DoubtName = Literal[
    "argument_order",
    "category_codes",
    "changing_outputs",
    "converter_fault",
    "cropped_mask",
    "detector_boxes",
    "entity_labels",
    "extreme_values",
    "ignored_input",
    "library_difference",
    "lost_checks",
    "missing_values",
    "nan_outputs",
    "onnx_operators",
    "padding_mask",
    "picture_range",
    "position_ids",
    "python_handler",
    "sagemaker_functions",
    "scores_per_row",
    "second_activation",
    "text_argument",
    "token_types",
    "traced_branch",
    "training_mode",
    "unchecked",
    "unguarded_indexes",
]

_OF_THE_ENGINE = {"extreme_values", "lost_checks", "onnx_operators", "traced_branch"}


@dataclass(frozen=True)
class Doubt:
    name: DoubtName
    """What the settings list under `accept`."""
    message: str
    """What was seen, and how to put it right."""


class Doubted(BuildError):
    def __init__(self, doubts: list[Doubt], settings_name: str) -> None:
        names = dict.fromkeys(doubt.name for doubt in doubts)
        self.causes = "\n".join(doubt.message for doubt in doubts)
        self.is_of_the_engine = names.keys() <= _OF_THE_ENGINE
        """Whether another engine may raise none of them."""
        super().__init__(
            f"{self.causes}\nIf you have weighed this and want the function as it is, add "
            f"`accept: [{', '.join(names)}]` to {settings_name}."
        )


def weigh(doubts: Iterable[Doubt], accepted: Iterable[DoubtName], settings_name: str) -> list[str]:
    """The report's lines for the accepted doubts. Raises Doubted if there are others."""
    found, names = list(dict.fromkeys(doubts)), set(accepted)
    if unweighed := [doubt for doubt in found if doubt.name not in names]:
        raise Doubted(unweighed, settings_name)
    return [f"Accepted as {doubt.name}: {doubt.message}" for doubt in found]
