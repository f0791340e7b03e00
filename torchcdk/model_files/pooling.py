"""The config of sentence-transformers' Pooling module."""

from typing import Literal

from pydantic import BaseModel

_Mode = Literal["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]
# Older releases wrote a flag for each mode, and joined the vectors in this order.
_FLAGS = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}


class Pooling(BaseModel, extra="allow"):
    pooling_mode: _Mode | list[_Mode] | None = None
    include_prompt: bool = True

    @property
    def modes(self) -> list[str]:
        if mode := self.pooling_mode:
            return [*mode] if isinstance(mode, list) else [mode]
        flags = self.model_extra or {}
        modes = [mode for flag, mode in _FLAGS.items() if flags.get(f"pooling_mode_{flag}")]
        return modes or ["mean"]
