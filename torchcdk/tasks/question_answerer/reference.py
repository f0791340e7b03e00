import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from torchcdk.errors import Misfit
from torchcdk.reference.base import Findings, NoReply
from torchcdk.reference.generated import TEXTS, words
from torchcdk.reference.probes import Expected
from torchcdk.reference.samples import Sample, Trial
from torchcdk.reference.tensors import Outputs, describe
from torchcdk.reference.text_rows import TextReference
from torchcdk.reference.tokens import Tokens

# As transformers 4 had them.
_WINDOW, _OVERLAP, _LONGEST_ANSWER = 384, 128, 15
_NEAR_TIES = 20
_ASKED = Path(__file__).with_name("questions.txt").read_text("utf-8").splitlines()
"""Model-written, one for each neutral text. With nothing to find, int8 would tip mere ties."""
_QUESTIONS = dict(zip(TEXTS, _ASKED, strict=True))
_OTHERWISE = ("Who?", "What?", "When?", "Where?")


class AnswerReference(TextReference):
    def request_about(self, text: str) -> dict[str, Any]:
        asked = self.most_tokens >= 64 and _QUESTIONS.get(text)  # or it may not fit the window
        question = asked or _OTHERWISE[len(text) % len(_OTHERWISE)]
        return {"question": question, "context": text}

    def more_requests(self) -> Iterator[Sample]:
        window = min(self.most_tokens, _WINDOW)
        yield self.read({"question": "Where?", "context": words(" ".join(TEXTS), window)})

    def encode(self, request: dict[str, Any]) -> list[Tokens]:
        question, context = self._texts(request)
        window = min(self.most_tokens, _WINDOW)
        rows = self.windows(question, context, most=window, overlap=min(window // 2, _OVERLAP))
        if 1 not in rows[0].sequence_ids:
            raise ValueError('its "context" has no words')
        return rows

    def study(
        self, trials: Sequence[Trial], labels: Sequence[str], is_bounded: Callable[[str], bool]
    ) -> Findings:
        outputs, length = _start_and_end(trials[0].outputs), trials[0].sample.tensors[0].numel()
        if [output.numel() for output in outputs] != [length] * 2:
            raise Misfit(
                "An answer needs each token's start score and end score as the model's first two "
                f"outputs, but for {length} tokens it gives {describe(outputs)}."
            )
        return Findings()

    def reply(self, sample: Sample, rows: Sequence[Outputs]) -> list[Expected]:
        _, context = self._texts(json.loads(sample.request))
        spans = [
            span
            for row, outputs in zip((sample, *sample.rest), rows, strict=True)
            for span in _best_spans(row.encoding, outputs)
        ]
        best = [
            {"answer": context[start:end], "score": score, "start": start, "end": end}
            for score, start, end in sorted(spans, key=lambda span: -span[0])[:_NEAR_TIES]
        ]
        measure = f"{__package__}.distance:ANSWER"
        return [Expected(name="answer", fields=tuple(best[0]), measure=measure, value=best)]

    def _texts(self, request: dict[str, Any]) -> tuple[str, str]:
        if "question" not in request and isinstance(request.get("inputs"), dict):
            request = request["inputs"]
        return self.text_of(request, "question"), self.text_of(request, "context")


def _start_and_end(outputs: Outputs) -> list[torch.Tensor]:
    """The outputs whose names say so, or else the first two."""
    start, end = (next((name for name in outputs if word in name), "") for word in ("start", "end"))
    names = [start, end] if start and end and start != end else list(outputs)[:2]
    return [outputs[name] for name in names]


def _best_spans(encoding: Tokens | None, outputs: Outputs) -> Iterator[tuple[float, int, int]]:
    """Each with its score, widened to whole words."""
    assert encoding
    places = [place for place, owner in enumerate(encoding.sequence_ids) if owner == 1]
    starts, ends = (
        logits.double().flatten()[[0, *places]].softmax(0)[1:] for logits in _start_and_end(outputs)
    )
    scores = torch.outer(starts, ends)
    if not scores.isfinite().all():
        raise NoReply("its scores are NaN or infinite")
    allowed = torch.ones_like(scores, dtype=torch.bool).triu().tril(_LONGEST_ANSWER - 1)
    # Of equal scores the first wins, as in the function.
    ranked = scores.where(allowed, -1).flatten().sort(descending=True, stable=True)
    count = min(_NEAR_TIES, int(allowed.sum()))
    for score, index in zip(*(column[:count].tolist() for column in ranked), strict=True):
        first, last = (encoding.word_span(places[n]) for n in divmod(index, len(places)))
        yield score, first[0], last[1]
