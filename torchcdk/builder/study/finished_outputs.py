"""Finds the output that a reply is meant to be made from, where the settings name none."""

import re

from torchcdk.reference.tensors import Outputs
from torchcdk.spec import Output

_FINISHED = {
    "embedding": (r"sentence_embed.*|(text|image)_embeds", r"(?!token).*(embed|project).*"),
    "classes": (r"logits", r"probabilities|output_probability|probs|scores"),
}
"""The likelier names come first."""
_UNFINISHED = re.compile(r"embed|feat|hidden|state|pool|latent|attention|loss|^(output_)?labels?$")


def finished_output(field: Output, outputs: Outputs) -> str | None:
    """Only where the first output is plainly a step on the way, or no answer at all."""
    if field.select or field.operations or field.pooling != "mean" or not outputs:
        return None
    name, first = next(iter(outputs.items()))
    is_vector = field.form == "embedding"
    is_unfinished = first.dim() == 3 if is_vector else _UNFINISHED.search(name.lower())
    named = (
        one
        for pattern in _FINISHED.get(field.form, ())
        for one, tensor in list(outputs.items())[1:]
        if re.fullmatch(pattern, one.lower()) and not (is_vector and tensor.dim() > 2)
    )
    return next(named, None) if is_unfinished else None
