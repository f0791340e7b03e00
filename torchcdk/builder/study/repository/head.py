"""The steps that sentence-transformers puts after a transformer, from states to one vector."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

_TINY = 1e-9


class Head(nn.Module):
    def __init__(self, steps: Sequence[Mapping[str, Any]], folder: Path, words: Tokenizer) -> None:
        super().__init__()
        pooling, *rest = steps
        self._modes = pooling["modes"]
        self._skipped = _length(pooling["skipped"], words)
        self.layers = nn.Sequential(*(_layer(step, folder) for step in rest))

    def forward(self, states: Tensor, attention_mask: Tensor) -> Any:
        mask = attention_mask.unsqueeze(-1).to(states.dtype)
        places = mask.cumsum(1)
        mask = mask * (places > self._skipped)
        return self.layers(torch.cat([_pool(m, states, mask, places) for m in self._modes], -1))


def _length(prompt: str, words: Tokenizer) -> int:
    """In tokens, with the special ones before it."""
    if not prompt:
        return 0
    words.no_padding()
    tokens = words.encode(prompt)
    return len(tokens.ids) - int(tokens.special_tokens_mask[-1])


def _pool(mode: str, states: Tensor, mask: Tensor, places: Tensor) -> Tensor:
    if mode == "max":
        return states.masked_fill(mask == 0, -torch.inf).max(1).values
    if mode in ("cls", "lasttoken"):
        mask = mask * (mask.cumsum(1) == (1 if mode == "cls" else mask.sum(1, keepdim=True)))
    elif mode == "weightedmean":
        mask = mask * places
    total = mask.sum(1).clamp(min=_TINY)
    return (states * mask).sum(1) / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)


class _Apply(nn.Module):
    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self._function = function

    def forward(self, vectors: Tensor) -> Tensor:
        return self._function(vectors)


class _Dense(nn.Module):
    def __init__(self, step: Mapping[str, Any], weights: Mapping[str, Tensor]) -> None:
        super().__init__()
        wide, narrow = weights["linear.weight"].shape[::-1]
        self.linear = nn.Linear(wide, narrow, bias="linear.bias" in weights)
        self.activation = getattr(nn, step["activation"])()
        self.residual: nn.Module | None = None
        if step["residual"]:
            self.residual = nn.Identity() if wide == narrow else nn.Linear(wide, narrow, bias=False)
        self.load_state_dict(weights)

    def forward(self, vectors: Tensor) -> Any:
        result = self.activation(self.linear(vectors))
        return result + self.residual(vectors) if self.residual else result


def _layer(step: Mapping[str, Any], folder: Path) -> nn.Module:
    if step["kind"] == "normalize":
        return _Apply(lambda vectors: functional.normalize(vectors, dim=-1))
    if step["kind"] == "truncate":
        return _Apply(lambda vectors: vectors[:, : step["width"]])
    file = folder / step["weights"]
    is_pickle = file.suffix == ".bin"
    weights = torch.load(file, "cpu", weights_only=True) if is_pickle else load_file(file)
    if step["kind"] == "dense":
        return _Dense(step, weights)
    norm = nn.LayerNorm(len(weights["norm.weight"]))
    norm.load_state_dict({name.removeprefix("norm."): value for name, value in weights.items()})
    return norm
