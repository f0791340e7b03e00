"""What the builder asks of each task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from torchcdk.reference.examples import read_examples
from torchcdk.reference.extremes import extremes
from torchcdk.reference.fit import Scores
from torchcdk.reference.samples import Preprocessor, Sample, Trial
from torchcdk.reference.tensors import Outputs

Field = tuple[str, str, Any]
"""A reply field's name, its `Measure` as `module:name`, and its right value."""


class NoReply(Exception):
    """The model's outputs make no reply, so the function must answer with an error."""


@dataclass
class Findings:
    scores: dict[str, Scores] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Reference(Preprocessor, ABC):
    """A task in Python. By default its requests are those that the settings' inputs describe."""

    def examples(self) -> list[Sample]:
        return read_examples(self)

    def extremes(self, base: Sample) -> Iterator[Sample]:
        """Requests at the edges of what may come, given one that the model takes."""
        return extremes(self, base)

    @abstractmethod
    def study(
        self, trials: Sequence[Trial], labels: Sequence[str], is_bounded: Callable[[str], bool]
    ) -> Findings:
        """Sees that the model's outputs fit the task, before any reply is asked for.

        `is_bounded` tells whether an output may come from a softmax, a sigmoid or the like.
        Raises Misfit.
        """

    @abstractmethod
    def reply(self, sample: Sample, outputs: Outputs) -> list[Field]:
        """Raises NoReply."""

    def sources(self, name: str, outputs: Outputs) -> list[str]:
        """The model's outputs that the reply field `name` is made from."""
        return list(outputs)
