"""Real models, each by its name alone, against its own Python library."""

import pytest
import torch

from tests.support.workshop import BUILDER
from torchcdk.bundling import BuildOptions, build_package
from torchcdk.cli.sources import pinned
from torchcdk.sources.opening import load_spec

pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize("quantize", ["none", None, "int8"], ids=["float", "default", "int8"]),
]

SHORT = [
    "I loved every minute of it.",
    "The crème brûlée was burnt and the waiter was RUDE 😡",
    "Angela Merkel flew from Berlin to Tokyo (東京) with Lufthansa, and had a wonderful time.",
]
TEXTS = [*SHORT, "It broke on the second day, and the refund never came. " * 60]


def replies(workshop, name, quantize, requests, **keys):
    """By default it must be int16, and fit a zip. Some do not as floats."""
    spec = load_spec(keys | {"quantize": quantize}, source=pinned(f"hf://{name}"))
    package = build_package(
        spec,
        BuildOptions(
            builder=BUILDER,
            any_size=quantize == "none" or (not quantize and "multilingual" in name),
        ),
    )
    assert (package.spec.engine, package.spec.quantize) == ("onnxruntime", quantize or "int16")
    with workshop.start(package) as function:
        return [function.invoke(request).json() for request in requests]


def near(score, quantize):
    return pytest.approx(score, abs={"none": 1e-3, None: 5e-3, "int8": 0.05}[quantize])


@pytest.mark.parametrize(
    "name",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        "sentence-transformers/all-mpnet-base-v2",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "intfloat/e5-small-v2",
    ],
)
def test_embeddings(workshop, name, quantize):
    from sentence_transformers import SentenceTransformer

    answers = replies(workshop, name, quantize, [{"data": text} for text in TEXTS])
    found = torch.tensor([answer["embedding"] for answer in answers])
    expected = SentenceTransformer(name, device="cpu").encode(TEXTS, convert_to_tensor=True)
    if quantize == "int8":
        assert torch.cosine_similarity(found, expected).mean() >= 0.998
    else:
        torch.testing.assert_close(found, expected, rtol=0, atol=1e-4 if quantize else 1e-3)


def test_ranks(workshop, quantize):
    from sentence_transformers import CrossEncoder

    name, query = "cross-encoder/ms-marco-MiniLM-L6-v2", "Where did Merkel fly?"
    (answer,) = replies(workshop, name, quantize, [{"query": query, "texts": TEXTS}])
    pairs = [(query, text) for text in TEXTS]
    expected = CrossEncoder(name, device="cpu").predict(pairs, activation_fn=torch.nn.Sigmoid())
    assert answer["ranks"][0]["index"] == 2
    assert {rank["index"]: rank["score"] for rank in answer["ranks"]} == {
        index: near(score, quantize) for index, score in enumerate(expected)
    }


def test_entities(workshop, quantize):
    from transformers import pipeline

    name = "dslim/bert-base-NER"
    texts = ["My name is Wolfgang and I live in Berlin.", "😀 Sarah left Google for Paris."]
    answers = replies(
        workshop, name, quantize, [{"data": text} for text in texts], aggregation="simple"
    )
    expected = pipeline("ner", name, aggregation_strategy="simple")(texts)
    for answer, entities in zip(answers, expected, strict=True):
        assert [(e["label"], e["start"], e["end"], e["score"]) for e in answer["entities"]] == [
            (e["entity_group"], e["start"], e["end"], near(e["score"], quantize)) for e in entities
        ]


def test_answers(workshop, quantize):
    from transformers import AutoModelForQuestionAnswering, AutoTokenizer

    name = "distilbert/distilbert-base-cased-distilled-squad"
    question, context = "Which airline did she fly with?", SHORT[2]
    (answer,) = replies(workshop, name, quantize, [{"question": question, "context": context}])
    inputs = AutoTokenizer.from_pretrained(name)(question, context, return_tensors="pt")
    result = AutoModelForQuestionAnswering.from_pretrained(name)(
        inputs["input_ids"], inputs["attention_mask"]
    )
    counted = torch.tensor([n == 0 or part == 1 for n, part in enumerate(inputs.sequence_ids())])
    start, end = (
        logits[0].masked_fill(~counted, -torch.inf).softmax(0).max(0)
        for logits in (result.start_logits, result.end_logits)
    )
    assert answer["answer"] == "Lufthansa"
    assert answer["start"] == inputs.token_to_chars(int(start.indices)).start
    assert answer["end"] == inputs.token_to_chars(int(end.indices)).end
    assert answer["score"] == near((start.values * end.values).item(), quantize)


def test_classes(workshop, quantize):
    from transformers import pipeline

    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    answers = replies(workshop, name, quantize, [{"data": text} for text in TEXTS])
    expected = pipeline("text-classification", name)(TEXTS, top_k=None, truncation=True)
    for answer, classes in zip(answers, expected, strict=True):
        assert [(one["label"], one["probability"]) for one in answer["classes"]] == [
            (one["label"], near(one["score"], quantize)) for one in classes
        ]
