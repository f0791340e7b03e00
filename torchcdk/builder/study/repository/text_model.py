"""A repository's text model, with its tokenizer."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor

from torchcdk.builder.study.repository.end_token import pool_each_text_alone
from torchcdk.builder.study.repository.head import Head
from torchcdk.builder.study.repository.long_texts import make_traceable
from torchcdk.builder.study.repository.pretrained import Pretrained, load_model
from torchcdk.builder.study.repository.tokenizer import save_tokenizer
from torchcdk.reference.extremes import LONGEST_TEXT
from torchcdk.reference.library import FROM_FILES
from torchcdk.spec import Learned, Spec

_LONGER = 131  # past the usual windows of local attention, and a multiple of none
_NO_TOKEN = -1


class TextModel(Pretrained):
    free_axes = (0, 1)
    takes_types = False

    def __init__(self, model: Any, spec: Spec, head: Head | None) -> None:
        super().__init__(model)
        assert spec.assembly
        self.head, self._outputs, self._most_tokens = head, spec.assembly.outputs, spec.most_tokens

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Any:
        return self._run(input_ids=input_ids, attention_mask=attention_mask)

    def cases(self) -> Iterator[tuple[Tensor, ...]]:
        shapes = (2, 9), (1, 3), (3, 14), (1, _LONGER), (1, LONGEST_TEXT)
        for shape in dict.fromkeys((rows, min(n, self._most_tokens)) for rows, n in shapes):
            yield self._batch(*shape)

    def one_text(self, length: int) -> tuple[Tensor, ...]:
        return self._batch(1, length)

    def _run(self, **inputs: Tensor) -> Any:
        result = getattr(self.model, "get_text_features", self.model)(**inputs, return_dict=True)
        outputs = tuple(result[name] for name in self._outputs)
        if self.head:
            return self.head(outputs[0], inputs["attention_mask"])
        return outputs if len(outputs) > 1 else outputs[0]

    def _batch(self, rows: int, length: int) -> tuple[Tensor, ...]:
        """All rows but the first are padded, as transformers may drop a mask that hides nothing."""
        config, chance = self.model.config.get_text_config(), torch.Generator().manual_seed(length)
        places = torch.arange(length).expand(rows, length)
        mask = (places < length // torch.arange(1, rows + 1).unsqueeze(1)).long()
        ids = torch.randint(config.vocab_size // 2, config.vocab_size, mask.shape, generator=chance)
        # Some classifiers read the state of the token that ends a text.
        if isinstance(end := getattr(config, "eos_token_id", None), int):
            ids = ids.masked_fill(places == mask.sum(1, keepdim=True) - 1, end)
        types = (places >= length // 2) * (getattr(config, "type_vocab_size", 0) > 1)
        return (ids, mask, types.long()) if self.takes_types else (ids, mask)


class _WithTypes(TextModel):
    takes_types = True

    def forward(  # type: ignore[override]
        self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor
    ) -> Any:
        return self._run(
            input_ids=input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids
        )


def load_text_model(spec: Spec, folder: Path, tokenizer_file: Path) -> tuple[Pretrained, Learned]:
    """Writes `tokenizer_file`, unless the settings name a tokenizer."""
    assembly = spec.assembly
    assert assembly
    own = folder / assembly.subfolder
    reads_states = assembly.outputs == ("last_hidden_state",)
    loaded = load_model(assembly.auto_class, own, needs_pooler=not reads_states)
    model, config = loaded.model, loaded.model.config.get_text_config()
    make_traceable(model, spec.most_tokens)
    pool_each_text_alone(model)
    # A decoder scores its last token that is no padding. With no such id it refuses any batch.
    if assembly.auto_class.endswith("SequenceClassification") and config.pad_token_id is None:
        config.pad_token_id = _NO_TOKEN
    if spec.tokenizer:
        has_types = getattr(config, "type_vocab_size", 0) > 1
    else:
        tokenizer = transformers.AutoTokenizer.from_pretrained(own, **FROM_FILES)
        save_tokenizer(tokenizer, tokenizer_file, lower_case=assembly.lower_case)
        has_types = "token_type_ids" in tokenizer("a", "b")
    head, file = None, spec.tokenizer or tokenizer_file
    if assembly.head:
        head = Head(assembly.head, folder, Tokenizer.from_file(str(file)))
    has_types = has_types and "token_type_ids" in inspect.signature(model.forward).parameters
    wrapped = (_WithTypes if has_types else TextModel)(model, spec, head).eval()
    wrapped.doubts = loaded.doubts
    return wrapped, Learned(tokenizer=file)
