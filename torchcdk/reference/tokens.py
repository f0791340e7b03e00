"""One row of a text model's input, as `tokenizers` describes it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

from tokenizers import Encoding


@dataclass(frozen=True)
class Tokens:
    ids: list[int]
    type_ids: list[int]
    sequence_ids: list[int | None]
    """Which text of a pair each token is from. None for a special token."""
    word_ids: list[int | None]
    offsets: list[tuple[int, int]]

    @classmethod
    def of(cls, encoding: Encoding) -> Self:
        return cls(*(getattr(encoding, field.name) for field in fields(cls)))

    def only(self, places: Sequence[int]) -> Self:
        columns = (getattr(self, field.name) for field in fields(self))
        return type(self)(*([column[place] for place in places] for column in columns))

    def word_span(self, place: int) -> tuple[int, int]:
        """Where the word of that token starts and ends in its text."""
        words = list(zip(self.sequence_ids, self.word_ids, strict=True))
        spans = [
            span for span, word in zip(self.offsets, words, strict=True) if word == words[place]
        ]
        return spans[0][0], spans[-1][1]
