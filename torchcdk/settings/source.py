"""What an opened `source` holds. The openers lie in `torchcdk.sources`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torchcdk.assembly import Assembly
from torchcdk.doubts import Doubt


@dataclass(frozen=True, kw_only=True)
class Source:
    path: Path | None = None
    """A model file, a repository's folder, or the folder that `model_fn` is given."""
    address: str | None = None
    """In its place, for a model that is fetched only when a build needs it."""
    bundle: str | None = None
    """For messages: the archive or checkpoint that held it."""
    keys: dict[str, Any] = field(default_factory=dict)
    """Settings, as a user would write them. The user's own win."""
    assembly: Assembly | None = None
    model_fn: Path | None = None
    """The script that defines it, if it makes the model."""
    photo: tuple[int, int] | None = None
    """The height and width, if the MXNet Model Server's stock service classified photos with it."""
    signature: Path | None = None
    tokenizer: Path | None = None
    """For settings that take text, and name none on this machine."""
    labels: tuple[str, ...] = ()
    python_handler: str | None = None
    """The Python that served it, for which the settings must stand in."""
    original: str | None = None
    """As `Spec.original`."""
    lines: tuple[str, ...] = ()
    """What the build says that it took."""
    offers: tuple[str, ...] = ()
    """Of the other tasks that it could have."""
    doubts: tuple[Doubt, ...] = ()
