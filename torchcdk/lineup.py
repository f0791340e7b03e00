"""A function's models: the one that its settings describe, or those that they list by name."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from torchcdk.errors import TorchCdkError

Model = TypeVar("Model")
Other = TypeVar("Other")


@dataclass(frozen=True)
class Lineup(Generic[Model]):
    """Each is known at the same stage: as its settings, its spec or its package."""

    models: tuple[Model, ...]
    names: tuple[str, ...] = ()
    """Empty unless they are listed."""

    def __iter__(self) -> Iterator[Model]:
        return iter(self.models)

    def named(self) -> dict[str, Model]:
        """Empty unless they are listed."""
        return dict(zip(self.names, self.models, strict=False))

    def map(self, change: Callable[[Model], Other]) -> "Lineup[Other]":
        return Lineup(tuple(map(change, self.models)), self.names)

    def pick(self, name: str | None, option: str) -> Model:
        """The model that the user's `option` names. The only one needs no name."""
        if name is None and len(self.models) == 1:
            return self.models[0]
        if name in self.names:
            return self.named()[name]
        if not self.names:
            raise TorchCdkError(f"{option} is {name!r}, but the settings list no `models`.")
        given = "is needed" if name is None else f"is {name!r}"
        raise TorchCdkError(f"{option} {given}. Give one of the models: {', '.join(self.names)}.")
