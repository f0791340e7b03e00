"""What the build learns of a model that the settings do not say. It goes into the manifest."""

from collections.abc import Sequence

import torch
from pydantic import Field

from torchcdk.fitting.sizes import named_shape
from torchcdk.reference.tensors import DTYPES, Tensors, as_number, is_absent
from torchcdk.spec import Activation, ElementType, Frozen, Input

SIZE_OF_ZERO = 1 << 32
"""An exported program's int goes to the engines as the first size of an empty tensor, since they
take only tensors. So much is added to it, since a size cannot be negative, nor vary from 0 or 1."""


class Bounds(Frozen):
    least: int
    most: int | None


class Feed(Frozen):
    """How one of the model's arguments is made from the tensors that a request gives."""

    name: str
    position: int
    input: int
    """Its place among the request's tensors, where a text has two: ids and mask."""
    token_types: bool = False
    """Zeros like that tensor, unless the task gives the types as its last."""
    positions: bool = False
    """0, 1, 2 and so on along its last axis, after any padding."""
    inverted: bool = False
    """Of a mask that is zero where a token counts."""
    channels_last: bool = False
    number: bool = False
    """For an argument that is an int, a float or a bool."""
    as_size: bool = False
    """Of an exported program's int. `sizes` then bounds its value."""
    type: ElementType | None = None
    length: int | None = None
    """What a text is padded to."""
    padding: int = 0
    sizes: tuple[Bounds, ...] = ()
    """Those that the model takes on each axis, if it bounds them."""

    def field(self, inputs: Sequence[Input]) -> Input:
        [field] = (given for given in inputs if given.name == self.name)
        return field

    def shape(self, inputs: Sequence[Input]) -> tuple[int | str, ...]:
        """The field's named shape, in the order of the argument's axes."""
        shape = named_shape(self.field(inputs))
        return tuple(shape[axis] for axis in (0, 2, 3, 1)) if self.channels_last else shape

    def make(self, given: Tensors, *, has_types: bool = False) -> torch.Tensor:
        tensor = given[self.input]
        if is_absent(tensor):
            return tensor
        if self.as_size:
            return torch.empty(max(SIZE_OF_ZERO + int(tensor), 0), 0, dtype=torch.int64)
        if self.number and self.type:
            return torch.tensor(as_number(tensor), dtype=DTYPES[self.type])
        if self.token_types:
            tensor = given[-1] if has_types else torch.zeros_like(tensor)
        if self.length:
            missing = max(self.length - tensor.shape[-1], 0)
            tensor = torch.nn.functional.pad(tensor, (0, missing), value=self.padding)
        if self.positions:
            tensor = torch.arange(tensor.shape[-1]).expand(tensor.shape).contiguous()
        if self.inverted:
            tensor = tensor == 0
        if self.channels_last:
            tensor = tensor.permute(0, 2, 3, 1).contiguous()
        return tensor.to(DTYPES[self.type]) if self.type else tensor

    def is_plain(self, place: int) -> bool:
        """Whether a function gets the same by passing its tensors on in order."""
        is_made = self.token_types or self.positions or self.inverted
        changed = is_made or self.channels_last or self.type or self.length
        return self.position == self.input == place and not changed


class Scores(Frozen):
    activation: Activation
    classes: int


class ModelFit(Frozen):
    input_count: int
    feeds: tuple[Feed, ...]
    mask: Feed | None = None
    """The tokens that count in an embedding's mean."""
    most_tokens: int | None = None
    scores: dict[str, Scores] = Field(default_factory=dict)
    """For each reply field of classes."""
    findings: dict[str, str] = Field(default_factory=dict)
    """What only the task's own C++ reads."""

    @property
    def passes_through(self) -> bool:
        plain = all(feed.is_plain(place) for place, feed in enumerate(self.feeds))
        return plain and len(self.feeds) == self.input_count
