"""The recipe that the host reads from a repository, for the builder."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Assembly:
    """How the builder puts a model together from a Hugging Face repository's files."""

    files: tuple[str, ...] = ()
    """All that it reads, and all that the repository's own library would."""
    subfolder: str = ""
    """Where transformers' own files lie."""
    takes_images: bool = False
    has_halves: bool = False
    """Whether it is a model for images and one for texts."""
    generates: bool = False
    """Whether the model writes token by token. It then has no `outputs`."""
    auto_class: str
    """One of transformers', or "timm"."""
    outputs: tuple[str, ...]
    """The fields of that class's result that the model gives."""
    fixed_prompt: bool = False
    """Whether pooling leaves the prompt out, so that a request cannot bring its own."""
    lower_case: bool = False
    head: tuple[dict[str, Any], ...] = ()
    """What follows the transformer: each a `kind` of builder/study/repository/head.py, with
    its arguments."""
    written: tuple[str, ...] = ()
    """The user's own keys that ask for other answers than the repository's library gives."""
