"""The reference of a task that is `tensors` on one text, or on one pair."""

import json
from typing import Any

from torchcdk.reference.samples import Sample
from torchcdk.reference.text_rows import TextReference
from torchcdk.reference.tokens import Tokens
from torchcdk.tasks.tensors.reference import TensorsReference


class OneTextReference(TextReference, TensorsReference):
    def texts(self, request: dict[str, Any]) -> tuple[str, str | None]:
        [field] = self.spec.inputs
        return field.prompt + self.lone_text(request), None

    def encode(self, request: dict[str, Any]) -> list[Tokens]:
        return [self.cut(*self.texts(request), most=self.most_tokens)]

    def is_cut(self, sample: Sample) -> bool:
        return self.token_count(*self.texts(json.loads(sample.request))) > self.most_tokens
