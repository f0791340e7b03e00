"""What the references of the text tasks share."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from torchcdk.errors import Misfit
from torchcdk.reference.base import Reference
from torchcdk.reference.fields import selected_name
from torchcdk.reference.samples import Sample, Value
from torchcdk.reference.tensors import Outputs
from torchcdk.reference.text_options import as_checked
from torchcdk.reference.tokens import Tokens


class NoRoom(Misfit, ValueError):
    """The function would refuse the request, and the settings may be to blame."""


class TextReference(Reference):
    """A task whose requests are JSON of its own, and may each give the model several rows."""

    heeded: tuple[str, ...] = ()
    """The options that `reply` follows."""

    def request_about(self, text: str) -> dict[str, Any]:
        """A request around this text, for trying the model."""
        return {self.spec.inputs[0].name: text}

    @abstractmethod
    def encode(self, request: dict[str, Any]) -> list[Tokens]:
        """The request's rows. Raises ValueError if the function would refuse it."""

    def sample(self, values: Sequence[Value]) -> Sample:
        return replace(self.read(self.request_about(str(values[0]))), values=tuple(values))

    def read(self, request: dict[str, Any]) -> Sample:
        request = as_checked(self.spec, request, self.heeded)
        encodings = self.encode(request)
        if not encodings or not all(encoding.ids for encoding in encodings):
            raise ValueError("it gives the model no tokens")
        first, *rest = (self._row(encoding, request) for encoding in encodings)
        parts = tuple(replace(row, kind="part") for row in rest)
        return replace(first, rest=parts, written=json.dumps(request))

    def text_of(self, request: dict[str, Any], *names: str) -> str:
        text = next((request[name] for name in names if name in request), None)
        if not isinstance(text, str):
            raise ValueError(f'it has no string "{names[0]}"')
        return text

    def lone_text(self, request: dict[str, Any]) -> str:
        return self.text_of(request, self.spec.inputs[0].name, "data", "body", "inputs")

    def cut(self, first: str, second: str | None, *, most: int) -> Tokens:
        self.tokenizer.enable_truncation(most, direction=self.spec.truncation_side)
        return Tokens.of(self.tokenizer.encode(first, second))

    def windows(self, first: str, second: str | None, *, most: int, overlap: int) -> list[Tokens]:
        """Of the last text, each with the whole of the one before it."""
        self.tokenizer.no_truncation()
        whole = Tokens.of(self.tokenizer.encode(first, second))
        if len(whole.ids) <= most:
            return [whole]
        last = int(second is not None)
        own = [place for place, owner in enumerate(whole.sequence_ids) if owner == last]
        room = most - len(whole.ids) + len(own)
        if room <= overlap:
            raise NoRoom(
                f"a window of {most} tokens leaves too little room for the second text after "
                "the first. Raise `max_length`"
            )
        before, after = range(own[0]), range(own[-1] + 1, len(whole.ids))
        starts = range(0, len(own) - overlap, room - overlap)
        return [whole.only([*before, *own[start : start + room], *after]) for start in starts]

    def scores(self, outputs: Outputs) -> torch.Tensor:
        name = selected_name(self.spec.outputs[0], outputs)
        if name is None:
            raise Misfit(
                f"The model has no such output as `from` names: it gives {', '.join(outputs)}."
            )
        return outputs[name].double()

    def _row(self, encoding: Tokens, request: dict[str, Any]) -> Sample:
        parts = (encoding.ids, [1] * len(encoding.ids), encoding.type_ids)
        given = tuple(torch.tensor([part]) for part in parts)
        [field] = self.spec.inputs
        return Sample(
            inputs=self.spec.inputs,
            values=(" ".join(value for value in request.values() if isinstance(value, str)),),
            given=given,
            tensors=tuple(feed.make(given, has_types=True) for feed in self.fit.feeds),
            sizes={f"{field.name}[1]": len(encoding.ids)},
            encoding=encoding,
        )
