"""The attention of models for long texts, which a trace cannot follow as transformers has it."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from torchcdk.errors import BuildError

_HIDDEN = -1e30


def make_traceable(model: Any, most_tokens: int) -> None:
    """Raises BuildError."""
    config = model.config
    # Only the head for answers makes more than the first token global.
    if config.model_type == "longformer" and "Answering" not in type(model).__name__:
        for layer in model.base_model.encoder.layer:
            layer.attention.self = _Longformer(layer.attention.self)
    # BigBird gives up its sparse attention for good at its first short text, so no trial shows it.
    if getattr(config, "attention_type", None) == "block_sparse":
        dense = (5 + 2 * config.num_random_blocks) * config.block_size
        if most_tokens > dense:
            raise BuildError(
                f"reads a text of over {dense} tokens with sparse attention, which runs only in "
                f"Python. Write `max_length: {dense}` to cut longer texts."
            )


class _Longformer(nn.Module):
    """transformers' own takes views by their strides, which ties a trace to one size of input."""

    def __init__(self, own: Any) -> None:
        super().__init__()
        self.own = own
        self._reach = reach = own.one_sided_attn_window_size
        distances = torch.arange(-reach, 2 * reach) - torch.arange(reach).unsqueeze(1)
        self._too_far = (distances.abs() > reach) * _HIDDEN

    def forward(
        self, states: Tensor, attention_mask: Tensor, is_global_attn: bool, **_: object
    ) -> tuple[Tensor]:
        """The mask is 0 for a local token, below that for padding, and above it for the first."""
        own, padding = self.own, attention_mask < 0
        queries, keys, values = (
            self._heads(one(states)) for one in (own.query, own.key, own.value)
        )
        queries = self._blocks(queries * own.head_dim**-0.5)
        is_local = self._windows((attention_mask == 0).to(states.dtype)[:, None, :, None])
        scores = queries @ self._windows(keys).transpose(3, 4)
        scores = scores + self._too_far + (1 - is_local.transpose(3, 4)) * _HIDDEN
        if not is_global_attn:
            mixed = (scores.softmax(4) @ self._windows(values)).flatten(2, 3)
        else:
            first = queries @ keys[:, :, None, :1].transpose(3, 4)
            shares = torch.cat([first, scores], 4).softmax(4)
            mixed = shares[..., :1] * values[:, :, None, :1] + shares[..., 1:] @ self._windows(
                values
            )
            mixed = torch.cat(
                [self._of_the_first(states, padding), mixed.flatten(2, 3)[:, :, 1:]], 2
            )
        return (mixed.transpose(1, 2).flatten(2).masked_fill(padding.unsqueeze(2), 0),)

    def _of_the_first(self, states: Tensor, padding: Tensor) -> Any:
        own = self.own
        query = self._heads(own.query_global(states[:, :1])) * own.head_dim**-0.5
        scores = query @ self._heads(own.key_global(states)).transpose(2, 3)
        shares = scores.masked_fill(padding[:, None, None], _HIDDEN).softmax(3)
        return shares @ self._heads(own.value_global(states))

    def _heads(self, states: Tensor) -> Tensor:
        """To [rows, heads, tokens, width]."""
        return states.reshape(states.size(0), -1, self.own.num_heads, self.own.head_dim).transpose(
            1, 2
        )

    def _blocks(self, heads: Tensor) -> Tensor:
        return heads.reshape(heads.size(0), heads.size(1), -1, self._reach, heads.size(3))

    def _windows(self, heads: Tensor) -> Tensor:
        """Each block of tokens, between the two beside it."""
        blocks = self._blocks(functional.pad(heads, (0, 0, self._reach, self._reach)))
        return torch.cat([blocks[:, :, :-2], blocks[:, :, 1:-1], blocks[:, :, 2:]], 3)
