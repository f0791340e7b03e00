import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from torchcdk.reference.base import NoReply
from torchcdk.reference.generated import TEXTS
from torchcdk.reference.probes import Expected
from torchcdk.reference.samples import Sample
from torchcdk.reference.tensors import Outputs
from torchcdk.tasks.tensors.one_text import OneTextReference


class ClassifierReference(OneTextReference):
    def texts(self, request: dict[str, Any]) -> tuple[str, str | None]:
        has_pair = request.get("pair") is not None and self.spec.inputs[0].name != "pair"
        return super().texts(request)[0], self.text_of(request, "pair") if has_pair else None

    def reply(self, sample: Sample, rows: Sequence[Outputs]) -> list[Expected]:
        if "pairs" in self.fit.findings and self.texts(json.loads(sample.request))[1] is not None:
            raise NoReply("it cannot tell the two texts of a pair apart")
        return super().reply(sample, rows)

    def more_requests(self) -> Iterator[Sample]:
        """Most classifiers are never sent a pair, so a difference on one is only a doubt."""
        with suppress(ValueError):
            sample = self.read(self.request_about(TEXTS[2]) | {"pair": TEXTS[3]})
            yield replace(sample, label="a pair of texts", kind="extreme")
