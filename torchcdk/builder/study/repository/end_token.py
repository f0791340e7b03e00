"""The classifiers of BART, T5 and their like, which score the state of a text's last end token.

transformers gathers a whole batch's end tokens, and checks in Python that each text has as many.
A saved model loses that check, and a text that spells one out would get its neighbour's answer.
"""

from typing import Any

import torch
from torch import Tensor


def pool_each_text_alone(model: Any) -> None:
    if not (model.config.is_encoder_decoder and hasattr(model, "classification_head")):
        return

    def forward(input_ids: Tensor, attention_mask: Tensor, **options: object) -> dict[str, Tensor]:
        if hasattr(model, "_shift_right"):
            options["decoder_input_ids"] = model._shift_right(input_ids)
        states = model.base_model(input_ids=input_ids, attention_mask=attention_mask, **options)[0]
        is_end = (input_ids == model.config.eos_token_id).long() * attention_mask
        last = (is_end * torch.arange(input_ids.size(1))).argmax(1)
        places = last[:, None, None].expand(-1, 1, states.size(2))
        return {"logits": model.classification_head(states.gather(1, places)[:, 0])}

    model.forward = forward
