"""The requests that the check sends, each with the right reply."""

from collections.abc import Mapping
from typing import Any, Literal

from torchcdk.spec import Frozen

Kind = Literal["example", "ordinary", "extreme", "part"]
"""An extreme value raises only a doubt. A part is a later row of another request."""


class Expected(Frozen):
    """One field of a reply."""

    name: str
    fields: tuple[str, ...] = ()
    """Where several fields are judged together: their names."""
    measure: str | None
    """Its `Measure`, as `module:name`. None if its values change from call to call."""
    value: Any = None
    alternative: Any = None
    """As the shipped model's outputs make it, where the original's hold a near tie."""

    def pick(self, reply: Mapping[str, Any]) -> Any:
        return {key: reply.get(key) for key in self.fields} if self.fields else reply.get(self.name)


class Probe(Frozen):
    label: str
    """Such as "the example cat.jpg" or "values near 10,000"."""
    kind: Kind
    is_example: bool = False
    request: str
    fields: tuple[Expected, ...] = ()
    refusal: str | None = None
    """Why the request must fail, if it must."""
    runs_both_halves: bool = False
    """Of a model that loads each half only for the requests that need it."""


class Probes(Frozen):
    probes: tuple[Probe, ...]
    batches: bool
    """Whether the function takes `instances`, which it does not if an input has that name."""
    rounding: float
    """The error that the model's own precision explains."""
    labels: tuple[str, ...]
    """Those that came with the model."""
    advice: str
    """What to try if the replies differ, as the start of a sentence."""

    def least(self) -> Probe | None:
        """The smallest that needs the whole model: its memory is the least that will do."""
        return min(
            self.probes,
            key=lambda one: (one.kind == "extreme", not one.runs_both_halves, len(one.request)),
            default=None,
        )
