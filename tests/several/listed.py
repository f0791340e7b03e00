"""The models that these tests list, and what PyTorch makes of their requests."""

import json

import pytest
import torch
from tokenizers import Tokenizer

from tests.support.workshop import BUILDER
from tests.tasks.text_models import WORDS, Classifier, Encoder, encoded, tokenizer
from torchcdk.bundling import BuildOptions, build_models
from torchcdk.sources.opening import load_specs

CARS = ["age", {"name": "model", "categories": ["golf", "embed"], "unknown": "ignore"}]
TEXT, TEXTS = "a good film", ["bad films", "the good film."]

with torch.random.fork_rng():
    torch.manual_seed(0)
    ROWS, PRICE = torch.nn.Linear(3, 2).eval(), torch.nn.Linear(3, 1).eval()


def build(settings, **options):
    return build_models(load_specs(settings), BuildOptions(builder=BUILDER, **options))


def reversed_tokenizer():
    """Its words have other ids."""
    made = json.loads(tokenizer().to_str())
    made["model"]["vocab"] = {word: n for n, word in enumerate(WORDS[:4] + WORDS[:3:-1])}
    return Tokenizer.from_str(json.dumps(made))


def near(values):
    return pytest.approx(values.tolist(), abs=1e-5)


def embedding(text=TEXT):
    return near(torch.nn.functional.normalize(Encoder()(*encoded(text)).mean(1))[0])


def scores():
    """Of the TEXTS, in their order."""
    pairs = (reversed_tokenizer().encode(TEXT, text) for text in TEXTS)
    parts = ((pair.ids, pair.attention_mask, pair.type_ids) for pair in pairs)
    logits = [Classifier(1)(*torch.tensor(one).unsqueeze(1))[0] for one in parts]
    return near(torch.cat(logits).sigmoid())


def in_order(ranks):
    return [rank["score"] for rank in sorted(ranks, key=lambda rank: rank["index"])]


def output(row):
    return {"output": near(ROWS(torch.tensor(row, dtype=torch.float32)))}


def price(*features):
    return near(PRICE(torch.tensor(features, dtype=torch.float32))[0])


def four_models(workshop):
    """Two of its models have tokenizers that differ, and two have assets of the same names."""
    text = {"tokenizer": "tokenizer.json"}
    models = {
        "embed": {"handler": "text_embedder", "source": "encoder.pt", "quantize": "none", **text},
        "rerank": "rerank/settings.yaml",
        "rows": {"source": "rows.pt", "input": {"type": "float", "shape": [-1, 3]}}
        | {"return": {"output": {"type": "float"}}},
        "cars": {"handler": "table_regressor", "source": "price.pt", "input": {"columns": CARS}},
    }
    files = {
        "tokenizer.json": tokenizer().to_str(),
        "rerank/tokenizer.json": reversed_tokenizer().to_str(),
        "rerank/settings.yaml": json.dumps(
            {"handler": "text_reranker", "source": "model.pt", "quantize": "none", **text}
        ),
    }
    settings = workshop.settings(f"engine: onnxruntime\nmodels: {json.dumps(models)}", files=files)
    saved = {"encoder": Encoder(), "rerank/model": Classifier(1), "rows": ROWS, "price": PRICE}
    for name, model in saved.items():
        torch.jit.script(model).save(settings.parent / f"{name}.pt")
    return settings
