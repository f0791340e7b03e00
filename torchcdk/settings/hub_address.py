"""The address of a whole Hugging Face repository, and its pin."""

import re
from dataclasses import dataclass, replace
from typing import Self

from torchcdk.errors import BuildError

_ADDRESS = re.compile(r"hf://([\w.-]+(?:/[\w.-]+)?)(?:@([^@/\s]+|refs/pr/\d+))?/?")
_PATIENCE_SECONDS = 20


@dataclass(frozen=True)
class HubAddress:
    name: str
    revision: str | None

    @classmethod
    def parse(cls, text: object) -> Self | None:
        """None for anything else, such as the address of one file."""
        match = _ADDRESS.fullmatch(text) if isinstance(text, str) else None
        return cls(match[1], match[2]) if match else None

    def __str__(self) -> str:
        return f"hf://{self.name}@{self.revision}" if self.revision else f"hf://{self.name}"

    @property
    def is_pinned(self) -> bool:
        return bool(re.fullmatch(r"[0-9a-f]{40}", self.revision or ""))

    def pinned(self) -> Self:
        """At the commit that its branch has now. Raises BuildError."""
        if self.is_pinned:
            return self
        from huggingface_hub import model_info

        try:
            found = model_info(self.name, revision=self.revision, timeout=_PATIENCE_SECONDS)
        except Exception as error:  # Its errors have no common base.
            raise self.failure(error) from None
        return replace(self, revision=found.sha)

    def failure(self, error: Exception) -> BuildError:
        from huggingface_hub import errors

        if isinstance(error, errors.GatedRepoError):
            return BuildError(
                f"{self} is gated. Accept its terms on its page at Hugging Face, and set HF_TOKEN "
                "to a token of that account."
            )
        if isinstance(error, errors.RepositoryNotFoundError):
            return BuildError(
                f"{self} was not found. Check its name; a private repository needs HF_TOKEN."
            )
        if isinstance(error, errors.RevisionNotFoundError):
            return BuildError(f"hf://{self.name} has no branch, tag or commit {self.revision}.")
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        return BuildError(f"Cannot read {self}: {cause}. Check the address and the network.")
