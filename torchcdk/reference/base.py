"""What the builder asks of each task."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from torchcdk.doubts import Doubt
from torchcdk.precision import LIMITS
from torchcdk.reference.examples import read_examples, values_of
from torchcdk.reference.fit import Scores
from torchcdk.reference.probes import Expected
from torchcdk.reference.samples import Preprocessor, Sample, Trial
from torchcdk.reference.tensors import Outputs
from torchcdk.spec import Input


class NoReply(Exception):
    """The model's outputs make no reply, so the function must answer with an error."""


@dataclass
class Findings:
    scores: dict[str, Scores] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    """For the task's own C++."""
    lines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)


@dataclass(frozen=True)
class Settled:
    """What a model's own files say of its requests and replies."""

    input: Input
    labels: tuple[str, ...] = ()


class Reference(Preprocessor, ABC):
    """A task in Python. By default its requests are those that the settings' inputs describe."""

    def examples(self) -> list[Sample]:
        return read_examples(self.spec, self.read)

    def read(self, request: dict[str, Any]) -> Sample:
        """Raises ValueError if the function would refuse it."""
        return replace(self.sample(values_of(self.spec, request)), written=json.dumps(request))

    def token_count(self, first: str, second: str | None = None) -> int:
        self.tokenizer.no_truncation()
        return len(self.tokenizer.encode(first, second))

    @property
    def leeway(self) -> float:
        """How far a score may move. int8's limits count changes, and so need none for near ties."""
        return LIMITS["int16" if self.spec.quantize == "int16" else "none"]

    def more_requests(self) -> Iterator[Sample]:
        """Ordinary ones that show what the generated ones do not, such as several rows."""
        return iter(())

    @abstractmethod
    def study(
        self, trials: Sequence[Trial], labels: Sequence[str], is_bounded: Callable[[str], bool]
    ) -> Findings:
        """Sees that the model's outputs fit the task, before any reply is asked for.

        `is_bounded` tells whether an output may come from a softmax, a sigmoid or the like.
        Raises Misfit.
        """

    @abstractmethod
    def reply(self, sample: Sample, rows: Sequence[Outputs]) -> list[Expected]:
        """From the model's outputs for each of the request's rows. Raises NoReply."""

    def sources(self, name: str, outputs: Outputs) -> list[str]:
        """The model's outputs that the reply field `name` is made from."""
        return list(outputs)
