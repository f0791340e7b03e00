"""A tiny model for each task, with a request to it, and one to a peer's route that it serves."""

import torch
from torch import nn

from tests.release.sums import sums
from tests.tasks.photos import photo, request
from tests.tasks.text_models import Classifier, Encoder, tokenizer

SIDE_FILES = {"labels.txt": "O\nB-PER\nB-LOC\n", "tokenizer.json": tokenizer().to_str()}


class Queries(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(3, 6 * 7)

    def forward(self, pixels):
        logits, boxes = (self.head(pixels.mean((2, 3))) * 4).reshape(-1, 6, 7).split([3, 4], 2)
        return logits, boxes.sigmoid()


class Spans(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = Encoder(2)

    def forward(self, input_ids, attention_mask, token_type_ids):
        scores = self.encoder(input_ids, attention_mask, token_type_ids)
        return scores[:, :, 0], scores[:, :, 1]


def pooled():
    return nn.Sequential(nn.Conv2d(3, 3, 4), nn.AdaptiveAvgPool2d(1), nn.Flatten())


def model_for(task):
    torch.manual_seed(0)
    return _MODELS[task]().eval()


_MODELS = {
    "tensors": sums,
    "image_classifier": pooled,
    "image_embedder": pooled,
    "image_segmenter": lambda: nn.Conv2d(3, 3, 8, 8),
    "object_detector": Queries,
    "question_answerer": Spans,
    "table_classifier": lambda: nn.Linear(3, 3),
    "table_regressor": sums,
    "text_classifier": Classifier,
    "text_embedder": Encoder,
    "text_reranker": lambda: Classifier(1),
    "token_classifier": lambda: Encoder(3),
}

_PHOTO, _TEXT = request(photo()), "the good film. a bad film. the films."
_QUESTION = {"question": "a film", "context": _TEXT}
_QUERY = {"query": "a film", "texts": ["bad", _TEXT]}
REQUESTS = {
    "tensors": {"/": {"data": [[1, 2, 3]]}},
    "image_classifier": {"/": _PHOTO, "/predictions/m": _PHOTO},
    "image_embedder": {"/": _PHOTO},
    "image_segmenter": {"/": _PHOTO, "/predictions/m": _PHOTO},
    "object_detector": {"/": _PHOTO, "/predictions/m": _PHOTO},
    "question_answerer": {"/": _QUESTION, "/pipeline": {"inputs": _QUESTION}},
    "table_classifier": {"/": {"instances": [{"id": 7, "plan": "B"}, {"id": 8, "plan": "C"}]}},
    "table_regressor": {"/": {"a": 1, "b": 2, "c": 3}},
    "text_classifier": {"/": {"data": _TEXT}, "/predict": {"inputs": _TEXT}},
    "text_embedder": {"/": {"data": _TEXT}, "/v1/embeddings": {"input": _TEXT}},
    "text_reranker": {"/": _QUERY, "/rerank": _QUERY},
    "token_classifier": {"/": {"data": _TEXT}, "/pipeline": {"inputs": _TEXT}},
}
