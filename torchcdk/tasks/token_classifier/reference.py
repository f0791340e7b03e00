import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import torch
from tokenizers import models

from torchcdk.doubts import Doubt
from torchcdk.errors import Misfit
from torchcdk.reference.activation import are_probabilities
from torchcdk.reference.base import Findings, NoReply
from torchcdk.reference.fit import Scores
from torchcdk.reference.generated import TEXTS, words
from torchcdk.reference.probes import Expected
from torchcdk.reference.samples import Sample, Trial
from torchcdk.reference.tensors import Outputs, describe
from torchcdk.reference.text_rows import TextReference
from torchcdk.reference.tokens import Tokens

_OVERLAP = 128

Entity = dict[str, Any]


@dataclass
class _Word:
    """Or one token, under `simple`."""

    tokens: list[torch.Tensor]
    start: int
    end: int


class EntityReference(TextReference):
    def more_requests(self) -> Iterator[Sample]:
        for text in (TEXTS[10], words(" ".join(TEXTS), self.most_tokens)):
            yield self.read(self.request_about(text))

    def encode(self, request: dict[str, Any]) -> list[Tokens]:
        room = self.most_tokens - self.token_count("")
        overlap = min(room // 2, _OVERLAP)
        return self.windows(self.lone_text(request), None, most=self.most_tokens, overlap=overlap)

    def study(
        self, trials: Sequence[Trial], labels: Sequence[str], is_bounded: Callable[[str], bool]
    ) -> Findings:
        scores = [self.scores(trial.outputs) for trial in trials]
        if scores[0].shape[:-1] != trials[0].sample.tensors[0].shape:
            raise Misfit(
                f"Entities need [1, tokens, labels], but the model gives {describe(scores[:1])}."
            )
        count = scores[0].shape[-1]
        if len(labels) not in (0, count):
            raise Misfit(
                f"The model scores {count} classes, but there are {len(labels)} labels. "
                "Give `labels` one name for each class."
            )
        self._labels = list(labels) or list(map(str, range(count)))
        rows = torch.cat([score[0] for score in scores])
        self._as_given = are_probabilities(rows, lambda: False)
        found = Scores(activation="none" if self._as_given else "softmax", classes=count)
        findings = Findings(scores={self.spec.outputs[0].name: found})
        if "O" not in labels:
            findings.doubts.append(
                Doubt(
                    "entity_labels",
                    'No label is "O", so every token lies in some entity. '
                    "Give the model's `labels`.",
                )
            )
        return findings

    def reply(self, sample: Sample, rows: Sequence[Outputs]) -> list[Expected]:
        text = self.lone_text(json.loads(sample.request))
        entities: list[Entity] = []
        unsure = []
        for row, outputs in zip((sample, *sample.rest), rows, strict=True):
            found = list(self._words(text, row.encoding, outputs))
            scores = list(map(self._scores, found))
            entities += self._grouped(text, found, scores)
            for n, (word, score) in enumerate(zip(found, scores, strict=True)):
                peaks = torch.stack([token.max() for token in word.tokens])
                is_max = self.spec.task_keys["aggregation"] == "max"
                if self._is_near_tie(score) or (is_max and self._is_near_tie(peaks)):
                    unsure.append(
                        (found[max(n - 1, 0)].start, found[min(n + 1, len(found) - 1)].end)
                    )
        value = {"entities": _apart(entities) if sample.rest else entities, "unsure": unsure}
        return [Expected(name="entities", measure=f"{__package__}.distance:ENTITIES", value=value)]

    def _is_near_tie(self, scores: torch.Tensor) -> bool:
        return len(scores) > 1 and float(-scores.topk(2).values.diff()) < 2 * self.leeway

    def _words(self, text: str, encoding: Tokens | None, outputs: Outputs) -> Iterator[_Word]:
        assert encoding
        scores = self.scores(outputs)[0]
        scores = scores if self._as_given else scores.softmax(1)
        has_words = isinstance(self.tokenizer.model, models.WordPiece)
        owners, word_ids, word = encoding.sequence_ids, encoding.word_ids, None
        for place, (start, end) in enumerate(encoding.offsets):
            if owners[place] is None:
                continue
            if not scores[place].isfinite().all():
                raise NoReply("its scores are NaN or infinite")
            if has_words:
                goes_on = word_ids[place] == word_ids[place - 1]
            else:
                goes_on = start > 0 and " " not in text[start - 1 : start + 1]
            if word and goes_on and self.spec.task_keys["aggregation"] != "simple":
                word.tokens.append(scores[place])
                word.end = end
            else:
                yield (word := _Word([scores[place]], start, end))

    def _scores(self, word: _Word) -> torch.Tensor:
        if self.spec.task_keys["aggregation"] == "average":
            return torch.stack(word.tokens).mean(0)
        if self.spec.task_keys["aggregation"] == "max":
            return max(word.tokens, key=lambda token: float(token.max()))
        return word.tokens[0]

    def _grouped(self, text: str, found: list[_Word], scores: list[torch.Tensor]) -> list[Entity]:
        labels = [self._labels[int(score.argmax())] for score in scores]
        kinds = [label[2:] if label[:2] in ("B-", "I-") else label for label in labels]
        starts = [
            n
            for n, label in enumerate(labels)
            if not n or label[:2] == "B-" or kinds[n] != kinds[n - 1]
        ]
        entities = [
            {
                "label": labels[first].split("-", 1)[-1],
                "score": fmean(float(score.max()) for score in scores[first:past]),
                "text": text[found[first].start : found[past - 1].end],
                "start": found[first].start,
                "end": found[past - 1].end,
            }
            for first, past in zip(starts, [*starts[1:], len(labels)], strict=False)
        ]
        return [entity for entity in entities if entity["label"] != "O"]


def _apart(entities: list[Entity]) -> list[Entity]:
    """Where windows overlap, the longer entity is kept, and of two as long the surer."""
    kept: list[Entity] = []
    for entity in sorted(entities, key=lambda one: one["start"]):
        rivals = [kept.pop()] if kept and entity["start"] < kept[-1]["end"] else []
        kept.append(max([*rivals, entity], key=lambda one: (len(one["text"]), one["score"])))
    return kept
