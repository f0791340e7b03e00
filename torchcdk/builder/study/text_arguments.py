"""What a text model means by its mask, and the arguments that it may get wrongly."""

import mmap
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import torch

from torchcdk.builder.study.runners.runner import Runner
from torchcdk.doubts import Doubt
from torchcdk.fitting.arguments import request_parts
from torchcdk.fitting.names import plain
from torchcdk.reference.base import Reference
from torchcdk.reference.difference import difference
from torchcdk.reference.fit import Feed, ModelFit
from torchcdk.reference.samples import Sample, Trial
from torchcdk.reference.tensors import Outputs

_ROUNDING = 1e-5
_MORE_THAN_TYPES = 17
_NAME_THEM = (
    "Save a wrapper that takes `input_ids` and `attention_mask`, and makes the model's other "
    "arguments from those."
)


def _masks(reference: Reference) -> list[Feed]:
    parts = request_parts(reference.spec.inputs)
    return [feed for feed in reference.fit.feeds if parts[feed.input][1] == "attention_mask"]


def _changed(fit: ModelFit, chosen: list[Feed], **changes: object) -> ModelFit:
    feeds = (feed.model_copy(update=changes) if feed in chosen else feed for feed in fit.feeds)
    return fit.model_copy(update={"feeds": tuple(feeds)})


def with_boolean_masks(reference: Reference, model: Runner) -> ModelFit | None:
    """For a model that does not declare the type of its masks, and may take no integers there."""
    masks = [feed for feed in _masks(reference) if not model.parameters[feed.position].dtype]
    return _changed(reference.fit, masks, type="bool") if masks else None


def settle_masks(
    reference: Reference, model: Runner, trials: list[Trial]
) -> tuple[list[str], list[Doubt]]:
    """Inverts each mask that marks the padding. Gives the report's lines, and doubts."""
    if reference.spec.assembly:  # A repository's class is transformers' own.
        return [], []
    lines, doubts = [], []
    sample = max((trial.sample for trial in trials), key=lambda one: one.given[0].numel())
    for mask in _masks(reference):
        name = model.parameters[mask.position].name
        usual = reference.fit
        inverted = _changed(usual, [mask], inverted=True, type=mask.type or "long")
        if _hides(model, usual, sample, mask):
            continue
        if _hides(model, inverted, sample, mask) or "key_padding_mask" in plain(name):
            reference.fit = inverted
            lines.append(f"The argument {name} marks the padding, so it gets 0 for a token.")
        elif (doubt := _unless_named_for_tokens(name)) and _differ(
            *(_answer(model, fit, sample, sample.given) for fit in (usual, inverted))
        ):
            doubts.append(doubt)
    return lines, [*doubts, *_other_than_types(reference, model, sample)]


def _unless_named_for_tokens(name: str) -> Doubt | None:
    start = f"The argument {name} gets the attention mask, which is 1 for a token, "
    if re.search(r"pad\w*mask", plain(name)):
        return Doubt(
            "padding_mask",
            f"{start}and the model's answers do not show whether it wants 1 for padding. Save a "
            "wrapper that takes `attention_mask`, and makes its own mask from that.",
        )
    if re.search(r"mask|attn|attention", plain(name)):
        return None
    return Doubt("text_argument", f"{start}but it hides no token from the model. {_NAME_THEM}")


def _other_than_types(reference: Reference, model: Runner, sample: Sample) -> Iterator[Doubt]:
    """A model has only a few token types, so one that reads a high number there means no type."""
    feeds = reference.fit.feeds
    for place, feed in enumerate(feeds):
        name = model.parameters[feed.position].name
        if not feed.token_types or re.search(r"type|seg", plain(name)):
            continue
        tensors = list(sample.tensors)
        tensors[place] = torch.full_like(tensors[place], _MORE_THAN_TYPES)
        if _differ(model.attempt(sample.tensors), model.attempt(tensors)):
            yield Doubt(
                "text_argument",
                f"The argument {name} gets the token types, which are 0 for a single text, but "
                f"the model reads it as something else. {_NAME_THEM}",
            )


def _hides(model: Runner, fit: ModelFit, sample: Sample, mask: Feed) -> bool:
    """Whether a text's last token changes the answer, but not once it is marked as padding."""
    ids, other = sample.given[mask.input - 1], sample.given[mask.input - 1].clone()
    last = ids.shape[1] - 1
    other[:, last] = next((one for one in ids[0].tolist() if one != ids[0, last]), 0)

    def matters(mark: int) -> bool | None:
        given = list(sample.given)
        given[mask.input] = given[mask.input].clone()
        given[mask.input][:, last] = mark
        answers = []
        for tokens in (ids, other):
            given[mask.input - 1] = tokens
            answers.append(_answer(model, fit, sample, tuple(given)))
        if not all(answers):
            return None
        if not mark:  # A padded token's own states may be anything.
            widths = {last + 1, mask.length}
            answers = [
                {
                    name: one[:, :last] if one.dim() > 2 and one.shape[1] in widths else one
                    for name, one in outputs.items()
                }
                for outputs in answers
            ]
        return _differ(*answers)

    return last > 0 and matters(0) is False and matters(1) is True


def _answer(
    model: Runner, fit: ModelFit, sample: Sample, given: tuple[torch.Tensor, ...]
) -> Outputs:
    has_types = sample.encoding is not None
    return model.attempt([feed.make(given, has_types=has_types) for feed in fit.feeds])


def _differ(one: Outputs, other: Outputs) -> bool:
    return bool(one and other) and any(
        difference(tensor, other[name]) > _ROUNDING for name, tensor in one.items()
    )


def text_doubts(file: Path, reference: Reference, sample: Sample) -> Iterator[Doubt]:
    feeds = reference.fit.feeds
    if loses_token_types(file, reference, [sample]):
        yield Doubt(
            "token_types",
            "The model has weights for token types but no argument for them, so it cannot tell "
            "the two texts of a pair apart. Save it with `token_type_ids` among its inputs.",
        )
    if any(feed.positions for feed in feeds) and reference.tokenizer.token_to_id("<pad>") == 1:
        yield Doubt(
            "position_ids",
            "The model's positions would start at 0, but it has RoBERTa's kind of tokenizer, and "
            "such models start theirs at 2. Save it without `position_ids` among its inputs.",
        )


def loses_token_types(file: Path, reference: Reference, samples: Iterable[Sample]) -> bool:
    """Whether there are pairs for a BERT that was saved without the argument for their types.

    A repository's model gets what its own library gives it.
    """
    has_pair = any(one.encoding and any(one.encoding.type_ids) for one in samples)
    if not has_pair or reference.spec.assembly or any(f.token_types for f in reference.fit.feeds):
        return False
    with file.open("rb") as handle, mmap.mmap(handle.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(b"token_type_embeddings") >= 0
