"""Whether a text gets the same answer when it is padded, so that it can join longer ones."""

from collections.abc import Sequence

import torch

from torchcdk.builder.study.runners.runner import Runner
from torchcdk.builder.study.study import Study
from torchcdk.reference.base import Reference
from torchcdk.reference.difference import difference
from torchcdk.reference.samples import Trial

_MOST_TEXTS = 3
_ADDED = (1, 29)


def padding_of(study: Study, model: Runner, limit: float) -> dict[str, object] | None:
    """The manifest's `padding`."""
    reference, feeds = study.reference, study.reference.fit.feeds
    if [field.encoding for field in reference.spec.inputs] != ["text"]:
        return None
    if any(feed.length for feed in feeds) or all(feed.input != 1 for feed in feeds):
        return None
    trials = sorted(study.trials, key=lambda trial: trial.sample.given[0].numel())[:_MOST_TEXTS]
    found = set()
    for number, trial in enumerate(trials):
        ids = trial.sample.given[0]
        alone = Trial(trial.sample, model.attempt(trial.sample.tensors) or trial.outputs)
        added = min(_ADDED[number % 2 == 0], reference.most_tokens - ids.numel())
        # Real words under the mask show a leak that the padding's own id might hide.
        words = torch.arange(added).remainder(int(ids.max()) + 1).flip(0)[None]
        for filler in (torch.full_like(words, reference.padding_id), words) if added > 0 else ():
            found.add(_token_axes(reference, model, alone, filler, limit))
    if len(found) != 1 or (by_token := found.pop()) is None:
        return None
    return {"id": reference.padding_id, "by_token": by_token}


def _token_axes(
    reference: Reference, model: Runner, trial: Trial, filler: torch.Tensor, limit: float
) -> Sequence[bool] | None:
    """For each output, whether it grows with the tokens. None if any answer changes."""
    ids, *rest = trial.sample.given
    given = [torch.cat([ids, filler], 1), *(torch.cat([part, filler * 0], 1) for part in rest)]
    fed = [feed.make(given, has_types=len(rest) > 1) for feed in reference.fit.feeds]
    if not (outputs := model.attempt(fed)):
        return None
    flags = []
    for alone, padded in zip(trial.outputs.values(), outputs.values(), strict=False):
        flags.append(by_token := padded.shape[1:2] == given[0].shape[1:] != alone.shape[1:2])
        own = padded[:, : ids.shape[1]] if by_token else padded
        if difference(alone, own) > limit:
            return None
    return tuple(flags)
