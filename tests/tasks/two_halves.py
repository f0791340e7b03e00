"""Tiny random models of two halves, saved with their families' own kinds of tokenizer."""

import io
import math

import sentencepiece
import torch
import transformers
from PIL import Image
from tokenizers import pre_tokenizers

from torchcdk.reference.generated import TEXTS

POSITIONS = 64


def _towers(vocabulary, width, **text):
    sizes = {
        "hidden_size": width,
        "intermediate_size": 4 * width,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    return {
        "text_config": sizes
        | {"vocab_size": vocabulary, "max_position_embeddings": POSITIONS}
        | text,
        "vision_config": sizes | {"image_size": 32, "patch_size": 8},
    }


def clip(folder, width=16, scale=100):
    """As in OpenAI's, the config names the wrong end token. The right one has the highest id."""
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    merges = [("c", "a"), ("ca", "t</w>"), ("t", "h"), ("th", "e</w>"), ("o", "f</w>")]
    tokens = [*letters, *(f"{one}</w>" for one in letters), *map("".join, merges)]
    tokens += ["<|startoftext|>", "<|endoftext|>"]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    transformers.CLIPTokenizer(vocabulary, merges, model_max_length=POSITIONS).save_pretrained(
        folder
    )
    transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32).save_pretrained(
        folder
    )
    torch.manual_seed(0)
    config = transformers.CLIPConfig(
        **_towers(len(tokens), width, eos_token_id=2, bos_token_id=0),
        projection_dim=width,
        logit_scale_init_value=math.log(scale),
    )
    transformers.CLIPModel(config).save_pretrained(folder)
    return folder


def siglip(folder):
    pieces = folder / "spiece.model"
    with pieces.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(text.lower() for text in TEXTS),
            model_writer=file,
            vocab_size=500,
            hard_vocab_limit=False,
            byte_fallback=True,
            minloglevel=2,
            **{"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1},
        )
    tokenizer = transformers.SiglipTokenizer(str(pieces), model_input_names=["input_ids"])
    tokenizer.save_pretrained(folder)
    transformers.SiglipImageProcessorPil(size={"height": 32, "width": 32}).save_pretrained(folder)
    torch.manual_seed(0)
    model = transformers.SiglipModel(transformers.SiglipConfig(**_towers(len(tokenizer), 16)))
    model.logit_scale.data.fill_(2)
    model.logit_bias.data.fill_(-1)
    model.save_pretrained(folder)
    return folder


class Original:
    """What transformers answers."""

    def __init__(self, source):
        processor = transformers.AutoImageProcessor.from_pretrained(source, backend="pil")
        self._run = transformers.pipeline(
            "zero-shot-image-classification", str(source), image_processor=processor
        )
        self._model = self._run.model.requires_grad_(False)

    def text(self, text, *, unit=True):
        padding = "max_length" if self._model.config.model_type == "siglip" else False
        inputs = self._run.tokenizer(text, padding=padding, truncation=True, return_tensors="pt")
        return _vector(self._model.get_text_features(**inputs), unit)

    def image(self, file, *, unit=True):
        inputs = self._run.image_processor(Image.open(io.BytesIO(file)), return_tensors="pt")
        return _vector(self._model.get_image_features(**inputs), unit)

    def scores(self, file, labels, **options):
        found = self._run(Image.open(io.BytesIO(file)), candidate_labels=labels, **options)
        return {one["label"]: one["score"] for one in found}


def _vector(features, unit):
    [vector] = features.pooler_output
    return (vector / vector.norm() if unit else vector).tolist()
