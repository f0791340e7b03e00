"""SigLIP's tokenizer, which transformers has only in Python, as one of `tokenizers`."""

import string
from pathlib import Path
from typing import Any

from sentencepiece import sentencepiece_model_pb2
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

from torchcdk.errors import BuildError
from torchcdk.reference.generated import TEXTS

_SPACES_TO_PYTHON = "\x1c\x1d\x1e\x1f"
_ODD_TEXTS = ("", "?!", "a\x1cb", "  (Crème) BRÛLÉE - £12.50 in 東京,\tisn't it <b>½</b>? 🙂\n")


def save_siglip_tokenizer(tokenizer: Any, file: Path) -> None:
    """Raises BuildError."""
    saved = sentencepiece_model_pb2.ModelProto.FromString(  # type: ignore[attr-defined]
        tokenizer.sp_model.serialized_model_proto()
    )
    pieces = [(one.piece, one.score) for one in saved.pieces]
    made = Tokenizer(
        models.Unigram(pieces, saved.trainer_spec.unk_id, saved.trainer_spec.byte_fallback)
    )
    table = saved.normalizer_spec.precompiled_charsmap
    made.normalizer = normalizers.Sequence(
        [
            *([normalizers.Lowercase()] if tokenizer.do_lower_case else []),
            *(normalizers.Replace(mark, "") for mark in string.punctuation),
            *(normalizers.Replace(mark, " ") for mark in _SPACES_TO_PYTHON),
            normalizers.Replace(Regex(r"\s+"), " "),
            *([normalizers.Precompiled(table)] if table else []),
            normalizers.Replace(Regex(" {2,}"), " "),
            normalizers.Strip(),
        ]
    )
    made.pre_tokenizer = pre_tokenizers.Metaspace()
    made.add_special_tokens(list(tokenizer.added_tokens_decoder.values()))
    end = tokenizer.eos_token
    made.post_processor = processors.TemplateProcessing(
        single=["$A", end], special_tokens=[(end, tokenizer.eos_token_id)]
    )
    if any(made.encode(text).ids != tokenizer(text).input_ids for text in (*TEXTS, *_ODD_TEXTS)):
        raise BuildError("has a SiglipTokenizer whose tokens torchcdk cannot follow exactly.")
    made.save(str(file), pretty=False)
