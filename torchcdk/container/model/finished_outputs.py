"""Finds the output that a reply is meant to be made from, where the settings name none."""

from torchcdk.reference.tensors import Outputs
from torchcdk.spec import Output

_FINISHED = {
    "embedding": ("sentence_embedding", "sentence_embeddings", "text_embeds", "image_embeds"),
    "classes": ("logits", "probabilities", "output_probability"),
}
_UNFINISHED = {
    *("embedding", "embeddings", "features", "hidden_states", "label", "last_hidden_state"),
    *("loss", "output_label", "pooler_output", "token_embeddings"),
}


def finished_output(field: Output, outputs: Outputs) -> str | None:
    """Only where the first output is plainly a step on the way, or no answer at all."""
    if field.select or field.operations or field.pooling != "mean" or not outputs:
        return None
    name, first = next(iter(outputs.items()))
    is_unfinished = first.dim() == 3 if field.form == "embedding" else name in _UNFINISHED
    named = (one for one in _FINISHED.get(field.form, ()) if one in outputs and one != name)
    return next(named, None) if is_unfinished else None
