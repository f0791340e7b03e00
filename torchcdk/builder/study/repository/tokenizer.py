"""Saves the tokenizer that transformers really uses, which its configs may have changed."""

import json
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, normalizers

from torchcdk.errors import BuildError

_TEXTS = ("  Crème BRÛLÉE costs £12.50 in 東京,\tdoesn't it? 🙂\n", "hello world")
_WAY_OUT = "Give a tokenizer.json that suits the model as `tokenizer`."


def save_tokenizer(tokenizer: Any, file: Path, *, lower_case: bool) -> None:
    name = type(tokenizer).__name__
    backend = getattr(tokenizer, "backend_tokenizer", None)
    if backend is None:
        raise BuildError(f"has a {name}, which runs only in Python. {_WAY_OUT}")
    if lower_case:
        _lower_first(backend)
    backend.no_truncation()
    backend.no_padding()
    backend.save(str(file), pretty=False)

    saved = Tokenizer.from_file(str(file))
    specials = " x ".join(tokenizer.all_special_tokens)
    for texts in (_TEXTS[:1], _TEXTS[1:], _TEXTS, (specials,)):
        ours, theirs = saved.encode(*texts), tokenizer(*texts, return_token_type_ids=True)
        if (ours.ids, ours.type_ids) != (theirs["input_ids"], theirs["token_type_ids"]):
            raise BuildError(f"has a {name}, which does part of its work in Python. {_WAY_OUT}")


def _lower_first(backend: Any) -> None:
    """As sentence-transformers' `do_lower_case`."""
    stage = json.loads(backend.to_str())["normalizer"]
    steps = stage.get("normalizers", [stage]) if stage else []
    if all(step["type"] != "Lowercase" for step in steps):
        rest = [backend.normalizer] if stage else []
        backend.normalizer = normalizers.Sequence([normalizers.Lowercase(), *rest])
