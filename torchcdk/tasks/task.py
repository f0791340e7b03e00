"""What a task's folder declares. Reading it needs no torch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict

from torchcdk.spec import Spec

PHOTO: dict[str, Any] = {"type": "image", "cast": "float", "divide": 255}
IMAGENET = {"means": [0.485, 0.456, 0.406], "stddevs": [0.229, 0.224, 0.225]}
EXAMPLE_TEXT = "Maria moved to Lisbon in May, and she loves it there."


class Keys(BaseModel):
    """Some keys of a settings file. Each one's docstring goes into the reference."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class TableKeys(Keys):
    keep: list[str | int] | str | None = None
    """For a table task: the columns that are copied into each row's reply, such as an id."""


@dataclass(frozen=True, kw_only=True)
class Task:
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """The settings that it fills in, as a user would write them."""
    keys: type[Keys] = Keys
    """The top-level keys that only it has. Their values become `Spec.task_keys`."""
    uses: frozenset[str] = frozenset({"prompt"})
    """Which of `activation`, `labels` and `prompt` it reads, whatever the forms of its reply."""
    options: tuple[str, ...] = ()
    """Those of a request that its C++ reads, besides the ones that go with any text."""
    cpp: Callable[[Spec], dict[str, object]] | None = None
    """The options that the plan holds for NAME_task of lambda_src/tasks/NAME.h. None for a task
    that is `tensors` with defaults."""
    reference: str = "torchcdk.tasks.tensors.reference:TensorsReference"
    """Its subclass of `torchcdk.reference.base.Reference`, which only the builder imports."""
    generation: str | None = None
    """Its subclass of `torchcdk.reference.generation.Generation`, for a model that `generates`."""
    settle: str | None = None
    """A function that the builder calls with the settings, the model and its file, and that gives
    a `Settled`: how the model takes its image, where the settings do not say."""
    example: Mapping[str, object] = field(default_factory=dict)
    """A first request, where the inputs do not show its fields."""
    drawn_field: str | None = None
    """The field that marks a reply for `draw`, in its drawing.py, to put on the photo."""
    page_fields: tuple[tuple[str, str], ...] = ()
    """The names and kinds of the controls on `serve`'s page, where the inputs do not show them."""
    text_field: str | None = None
    """The field in which a request may bring a text, in place of its image."""
    reads_rows: bool = False
    """Whether a request is a row of a table, which the inputs' `columns` describe."""
    reads_pairs: bool = False
    """Whether every request gives the tokenizer two texts."""
    extends_tensors: bool = False
    """Whether `tensors` can stand in: for inputs of the user's own, or for a handler to edit."""

    @property
    def streams(self) -> bool:
        """Whether its text can be had piece by piece."""
        return self.generation is not None

    @property
    def takes_int16(self) -> bool:
        """By default. A row's numbers, or a user's own tensors, may differ too much in size."""
        return bool(self.defaults) and not self.reads_rows
