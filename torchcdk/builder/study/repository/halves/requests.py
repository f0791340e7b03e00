"""The check's requests: those of each half, and photos with labels, which need both."""

import itertools
import json
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from torchcdk.builder.study.repository.halves.models import TEXT, Half, Halves
from torchcdk.errors import Misfit
from torchcdk.reference.candidates import MADE_UP_LABELS, Choice, with_options
from torchcdk.reference.examples import labelled_examples
from torchcdk.reference.fit import ModelFit
from torchcdk.reference.probes import Probe, Probes
from torchcdk.reference.samples import Preprocessor
from torchcdk.reference.saving import outputs_of
from torchcdk.spec import Spec


def own_examples(spec: Spec, half: Half, folder: Path) -> tuple[Path, ...]:
    """Files in `folder` with those requests of the `examples` that go to this half."""
    files = []
    for number, path in enumerate(spec.examples):
        inputs = (TEXT,) if path.suffix.lower() == ".txt" else spec.inputs
        lone = spec.model_copy(update={"examples": (path,), "inputs": inputs})
        own = [
            json.dumps(request | {"normalize": None})
            for _, request in labelled_examples(lone, with_options)
            if (TEXT.name in request) == (half.name == "text")
        ]
        if own:
            files.append(folder / str(number) / path.name)
            files[-1].parent.mkdir(parents=True)
            files[-1].write_text("\n".join(own), encoding="utf-8")
    return tuple(files)


def joined_probes(halves: Halves, of_images: Probes, of_texts: Probes) -> Probes:
    """The kinds take turns, since a batch and the library get only the first few and the last."""
    tokenizer = Preprocessor(halves.text.spec, ModelFit(input_count=0, feeds=())).tokenizer

    @cache
    def vector(hypothesis: str) -> Tensor:
        ids = torch.tensor([tokenizer.encode(hypothesis).ids])
        if ids.numel() > halves.spec.most_tokens:
            raise Misfit(
                f'"{hypothesis}" has more than {halves.spec.most_tokens} tokens, and a label is '
                "never cut. Shorten the label or its template."
            )
        return outputs_of(halves.text.model, (ids, torch.ones_like(ids)))[0]

    def scored(probe: Probe, **more: Any) -> Probe:
        request = json.loads(probe.request) | more
        choice = Choice.of(halves.spec, request)
        if not (choice.labels and probe.fields):
            return probe
        labels = torch.cat([vector(hypothesis) for hypothesis in choice.hypotheses])
        scores = halves.scoring.probabilities(torch.tensor([probe.fields[0].value]), labels)
        found = {"request": json.dumps(request), "fields": (choice.expected(scores),)}
        return probe.model_copy(update=found | {"runs_both_halves": True})

    photos = [one for one in of_images.probes if one.fields and one.kind != "extreme"]
    labelled = [scored(photo, labels=MADE_UP_LABELS) for photo in photos]
    turns = itertools.zip_longest(map(scored, of_images.probes), of_texts.probes, labelled)
    last = [scored(one, labels=MADE_UP_LABELS[:2], hypothesis_template="{}") for one in photos[-1:]]
    probes = (*filter(None, itertools.chain.from_iterable(turns)), *last)
    rounding = max(of_images.rounding, of_texts.rounding)
    return of_images.model_copy(update={"probes": probes, "rounding": rounding})
