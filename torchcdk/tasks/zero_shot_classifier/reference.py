import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from torchcdk.errors import Misfit
from torchcdk.reference.activation import are_probabilities
from torchcdk.reference.base import Findings
from torchcdk.reference.candidates import MADE_UP_LABELS, Choice, with_options
from torchcdk.reference.generated import TEXTS
from torchcdk.reference.probes import Expected
from torchcdk.reference.samples import Sample, Trial
from torchcdk.reference.tensors import Outputs, describe
from torchcdk.reference.text_options import TRUNCATED
from torchcdk.reference.text_rows import NoRoom, TextReference
from torchcdk.reference.tokens import Tokens


class ZeroShotReference(TextReference):
    heeded = ("top_k",)

    def request_about(self, text: str) -> dict[str, Any]:
        """Each label costs a pass, so a made-up request has only two."""
        labels = self.spec.task_keys["candidate_labels"] or MADE_UP_LABELS
        two = (labels[(len(text) + step) % len(labels)] for step in range(2))
        return {self.spec.inputs[0].name: text, "labels": list(dict.fromkeys(two))}

    def more_requests(self) -> Iterator[Sample]:
        name = self.spec.inputs[0].name
        other = not self.spec.task_keys["multi_label"]
        yield self.read({name: TEXTS[2], "labels": MADE_UP_LABELS[:1]})
        yield self.read({name: TEXTS[4], "top_k": 3})
        yield self.read(
            self.request_about(TEXTS[6]) | {"multi_label": other, "hypothesis_template": "{}?"}
        )

    def read(self, request: dict[str, Any]) -> Sample:
        """A text with no labels at all is still worth trying."""
        made_up = {} if self.spec.task_keys["candidate_labels"] else {"labels": MADE_UP_LABELS[:4]}
        return super().read(made_up | with_options(request))

    def encode(self, request: dict[str, Any]) -> list[Tokens]:
        if not self.lone_text(request):
            raise ValueError("its text is empty")
        premise, hypotheses = self._pairs(request)
        self.tokenizer.no_truncation()
        return [
            self._within_limit(Tokens.of(self.tokenizer.encode(premise, h))) for h in hypotheses
        ]

    def study(
        self, trials: Sequence[Trial], labels: Sequence[str], is_bounded: Callable[[str], bool]
    ) -> Findings:
        scores = [self.scores(trial.outputs) for trial in trials]
        count = scores[0].numel()
        if count < 2 or any(one.shape != (1, count) for one in scores):
            raise Misfit(
                "A zero-shot classifier needs logits [1, classes] for a pair of texts, but the "
                f"model gives {describe(scores[:1])}."
            )
        if self.spec.outputs[0].activation:
            raise Misfit(
                "Remove `activation`. To score each label alone, write `multi_label: true`."
            )
        if are_probabilities(torch.cat(scores), lambda: any(map(is_bounded, trials[0].outputs))):
            raise Misfit("The model gives probabilities. Save it without its last softmax.")
        places = [n for n, label in enumerate(labels) if label.lower().startswith("entail")]
        if not places or len(labels) != count:
            raise Misfit(
                f"Nothing says which of the model's {count} classes is entailment. If it was "
                "trained for natural language inference, name them in order in a file of `labels`, "
                "such as contradiction, neutral and entailment. The labels to choose from go in a "
                "request, or under `candidate_labels`."
            )
        # transformers' pipeline takes the class at the other end, whatever its name.
        self._for, self._against = places[0], 0 if places[0] else count - 1
        return Findings(notes={"entailment": str(self._for), "contradiction": str(self._against)})

    def reply(self, sample: Sample, rows: Sequence[Outputs]) -> list[Expected]:
        request = json.loads(sample.request)
        logits = torch.cat([self.scores(outputs) for outputs in rows])
        if len(rows) == 1 or request.get("multi_label", self.spec.task_keys["multi_label"]):
            scores = logits[:, [self._against, self._for]].softmax(1)[:, 1]
        else:
            scores = logits[:, self._for].softmax(0)
        classes = Choice.of(self.spec, request).expected(scores)
        premise, hypotheses = self._pairs(request)
        is_cut = any(self.token_count(premise, one) > self.most_tokens for one in hypotheses)
        return [classes, TRUNCATED] if is_cut else [classes]

    def _pairs(self, request: dict[str, Any]) -> tuple[str, list[str]]:
        premise = self.spec.inputs[0].prompt + self.lone_text(request)
        return premise, Choice.of(self.spec, request).hypotheses

    def _within_limit(self, pair: Tokens) -> Tokens:
        """Only the premise is cut."""
        premise = [place for place, owner in enumerate(pair.sequence_ids) if owner == 0]
        room = self.most_tokens - len(pair.ids) + len(premise)
        if room < 1:
            raise NoRoom(
                f"a label in its template leaves the text none of the {self.most_tokens} tokens. "
                "Shorten it, or raise `max_length`"
            )
        lost = set(premise[:-room] if self.spec.truncation_side == "left" else premise[room:])
        return pair.only([place for place in range(len(pair.ids)) if place not in lost])
