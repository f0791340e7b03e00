"""The two halves of a repository's model, and how it scores one's vector against the other's."""

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn import functional

from torchcdk.builder.study.repository.halves.siglip_tokenizer import save_siglip_tokenizer
from torchcdk.builder.study.repository.image_model import load_image_model
from torchcdk.builder.study.repository.pretrained import Pretrained
from torchcdk.builder.study.repository.text_model import TextModel
from torchcdk.builder.study.repository.tokenizer import save_tokenizer
from torchcdk.errors import BuildError
from torchcdk.reference.library import FROM_FILES
from torchcdk.spec import Input, Spec, fitted
from torchcdk.tasks import image_embedder, text_embedder

TEXT = Input(name="text", encoding="text", type="long", shape=(1, -1))


@dataclass(frozen=True)
class Half:
    name: str
    model: Pretrained
    spec: Spec
    """As an embedder's."""


@dataclass(frozen=True)
class Scoring:
    scale: float
    bias: float
    is_sigmoid: bool

    @property
    def notes(self) -> dict[str, str]:
        activation = "sigmoid" if self.is_sigmoid else "softmax"
        return {"scale": repr(self.scale), "bias": repr(self.bias), "activation": activation}

    def probabilities(self, image: Tensor, labels: Tensor) -> Tensor:
        logits = functional.cosine_similarity(image.double(), labels.double()) * self.scale
        return (logits + self.bias).sigmoid() if self.is_sigmoid else logits.softmax(0)


@dataclass(frozen=True)
class Halves:
    spec: Spec
    """With what the model's own files add."""
    image: Half
    text: Half
    scoring: Scoring


class _PaddedText(TextModel):
    """SigLIP pools its last position, and was trained with every text padded up to that."""

    def __init__(self, model: Any, spec: Spec, tokenizer: Any) -> None:
        if tokenizer.padding_side != "right":
            raise BuildError(
                "has a tokenizer that pads on the left, and SigLIP was trained with padding on the "
                'right. Write "padding_side": "right" in its tokenizer_config.json.'
            )
        super().__init__(model, spec, None)
        config = model.config.text_config
        config.eos_token_id = None  # its default is CLIP's, which this vocabulary may lack
        self._length, self._padding = config.max_position_embeddings, tokenizer.pad_token_id
        self._is_masked = "attention_mask" in tokenizer.model_input_names

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Any:
        def padded(tokens: Tensor) -> Tensor:
            return functional.pad(tokens, (0, self._length))[:, : self._length]

        mask = padded(attention_mask)
        ids = padded(input_ids).masked_fill(mask == 0, self._padding)
        return self._run(input_ids=ids, **({"attention_mask": mask} if self._is_masked else {}))


def load_halves(spec: Spec, folder: Path, tokenizer_file: Path) -> Halves:
    """Writes `tokenizer_file`. Raises BuildError."""
    assert spec.assembly
    image, learned = load_image_model(spec, folder)
    whole = image.model
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        folder / spec.assembly.subfolder, **FROM_FILES
    )
    if type(tokenizer).__name__ == "SiglipTokenizer":
        save_siglip_tokenizer(tokenizer, tokenizer_file)
    else:
        save_tokenizer(tokenizer, tokenizer_file, lower_case=False)
    positions = whole.config.text_config.max_position_embeddings
    most = min(spec.max_length or positions, positions, tokenizer.model_max_length)
    spec = fitted(spec, learned).model_copy(update={"max_length": most})

    is_siglip = whole.config.model_type == "siglip"
    image.model, tower = _without(whole, "text_"), _without(whole, "vision_", "visual_")
    text = _PaddedText(tower, spec, tokenizer) if is_siglip else TextModel(tower, spec, None)
    bias = float(whole.logit_bias) if is_siglip else 0
    of_text = {"inputs": (TEXT,), "tokenizer": tokenizer_file}
    return Halves(
        spec,
        Half("image", image, _as(image_embedder.__name__, spec)),
        Half("text", text.eval(), _as(text_embedder.__name__, spec).model_copy(update=of_text)),
        Scoring(float(torch.exp(whole.logit_scale)), bias, is_sigmoid=is_siglip),
    )


def _as(task_module: str, spec: Spec) -> Spec:
    task = task_module.rpartition(".")[2]
    return spec.model_copy(update={"task": task, "task_keys": {}, "outputs": spec.outputs[:1]})


def _without(model: Any, *prefixes: str) -> Any:
    """A saved half then holds only its own weights."""
    half = copy.copy(model)
    half._modules = {k: part for k, part in model._modules.items() if not k.startswith(prefixes)}
    return half
