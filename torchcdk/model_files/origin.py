"""What only the host knows of a model. It travels to the builder in a file beside the model."""

from pathlib import Path
from typing import Self

from torchcdk.doubts import Doubt
from torchcdk.spec import Frozen


class Origin(Frozen):
    sha256: str | None = None
    """Of the user's own file, where the builder gets something made from it."""
    labels: tuple[str, ...] = ()
    lines: tuple[str, ...] = ()
    """For the build's report."""
    doubts: tuple[Doubt, ...] = ()
    python_class: str | None = None
    """The name of the class that the model was made from, if it was."""

    @classmethod
    def of(cls, model: Path) -> Self:
        path = _beside(model)
        return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()

    def save_beside(self, model: Path) -> None:
        _beside(model).write_text(self.model_dump_json(), encoding="utf-8")


def _beside(model: Path) -> Path:
    return model.with_name(f"{model.name}.origin.json")
