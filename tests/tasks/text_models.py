"""A tiny tokenizer, and models in which ids, mask and token types each matter."""

import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from torch import nn

WORDS = ["[UNK]", "[CLS]", "[SEP]", "[PAD]", "good", "bad", "film", "a", "the", "##s", "##ly", "."]


def tokenizer():
    made = Tokenizer(models.WordPiece({w: n for n, w in enumerate(WORDS)}, unk_token="[UNK]"))
    made.normalizer = normalizers.BertNormalizer()
    made.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    made.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    return made


def text_settings(bench, handler, **keys):
    tokenizer().save(str(bench.folder / "tokenizer.json"))
    keys = {"handler": handler, "tokenizer": "tokenizer.json", "engine": "onnxruntime"} | keys
    return "\n".join(f"{key}: {value}" for key, value in keys.items())


def encoded(text, pair=None, most=512):
    """The arguments of `Encoder`."""
    made = tokenizer()
    made.enable_truncation(most)
    tokens = made.encode(text, pair)
    return [torch.tensor([part]) for part in (tokens.ids, tokens.attention_mask, tokens.type_ids)]


class Encoder(nn.Module):
    def __init__(self, width=8, positions=512):
        super().__init__()
        torch.manual_seed(0)
        self.words, self.kinds = nn.Embedding(len(WORDS), 8), nn.Embedding(2, 8)
        self.places, self.head = nn.Embedding(positions, 8), nn.Linear(8, width)
        self.requires_grad_(False)

    def forward(self, input_ids, attention_mask, token_type_ids):
        places = self.places(torch.arange(input_ids.size(1))) / 4
        states = self.words(input_ids) + self.kinds(token_type_ids) + places
        mask = attention_mask.unsqueeze(2)
        return self.head(states + (states * mask).sum(1, keepdim=True) / mask.sum(1, keepdim=True))


class Classifier(nn.Module):
    def __init__(self, classes=3, positions=512):
        super().__init__()
        self.encoder = Encoder(classes, positions)

    def forward(self, input_ids, attention_mask, token_type_ids):
        return self.encoder(input_ids, attention_mask, token_type_ids)[:, 0]
