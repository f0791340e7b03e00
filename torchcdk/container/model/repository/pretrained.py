"""Loads a repository with transformers, as one module that takes and gives plain tensors."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor

from torchcdk.container.model.repository.head import Head
from torchcdk.container.model.repository.tokenizer import save_tokenizer
from torchcdk.errors import BuildError, Misfit
from torchcdk.reference.tensors import Tensors, cause
from torchcdk.spec import Assembly, Spec

_FROM_FILES = {"local_files_only": True, "trust_remote_code": False}


class Pretrained(torch.nn.Module):
    """A saved model's arguments are named as those of `forward` are."""

    takes_types = False

    def __init__(self, model: Any, outputs: Sequence[str], head: Head | None) -> None:
        super().__init__()
        self.name = type(model).__name__
        self.model, self.head, self._outputs = model, head, outputs
        self.vocabulary_size: int = model.config.vocab_size

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Any:
        return self._run(input_ids=input_ids, attention_mask=attention_mask)

    def answer(self, inputs: Tensors) -> list[Tensor]:
        with torch.no_grad():
            result = self(*inputs)
        return list(result) if isinstance(result, tuple) else [result]

    def _run(self, **inputs: Tensor) -> Any:
        result = self.model(**inputs, return_dict=True)
        outputs = tuple(result[name] for name in self._outputs)
        if self.head:
            return self.head(outputs[0], inputs["attention_mask"])
        return outputs if len(outputs) > 1 else outputs[0]


class _WithTypes(Pretrained):
    takes_types = True

    def forward(  # type: ignore[override]
        self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor
    ) -> Any:
        return self._run(
            input_ids=input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids
        )


def load_pretrained(spec: Spec, folder: Path, tokenizer_file: Path) -> Pretrained:
    """Writes `tokenizer_file`, unless the settings name a tokenizer."""
    assembly, shown = spec.assembly, spec.remote_source or spec.source
    assert assembly
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model = _model(assembly, folder / assembly.subfolder)
        if spec.tokenizer:
            has_types = getattr(model.config, "type_vocab_size", 0) > 1
        else:
            tokenizer = transformers.AutoTokenizer.from_pretrained(
                folder / assembly.subfolder, **_FROM_FILES
            )
            save_tokenizer(tokenizer, tokenizer_file, lower_case=assembly.lower_case)
            has_types = "token_type_ids" in tokenizer("a", "b")
        head = None
        if assembly.head:
            words = Tokenizer.from_file(str(spec.tokenizer or tokenizer_file))
            head = Head(assembly.head, folder, words)
    except BuildError as error:
        raise Misfit(f"{shown} {error}") from error
    except Exception as error:
        raise Misfit(
            f"transformers {transformers.__version__} cannot load {shown}: {cause(error)}. If its "
            "files are whole and your own release loads it, save the model in an `export` script."
        ) from error
    has_types = has_types and "token_type_ids" in inspect.signature(model.forward).parameters
    return (_WithTypes if has_types else Pretrained)(model, assembly.outputs, head).eval()


def _model(assembly: Assembly, folder: Path) -> Any:
    # Eager attention is two products and a softmax. The fused kind converts with guards around it.
    model, report = getattr(transformers, assembly.auto_class).from_pretrained(
        folder,
        attn_implementation="eager",
        dtype=torch.float32,
        use_kernels=False,  # they are code from the hub
        output_loading_info=True,
        **_FROM_FILES,
    )
    reads_states = assembly.outputs == ("last_hidden_state",)
    missing = sorted(
        key for key in report["missing_keys"] if not (reads_states and key.startswith("pooler."))
    )
    if missing:
        raise BuildError(
            f"lacks weights that {type(model).__name__} needs, such as {missing[0]}, so its "
            "answers would be random. Check `handler`, or give a model that was trained for it."
        )
    model.config.use_cache = False
    return model.requires_grad_(False)
