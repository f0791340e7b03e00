"""Entities, against transformers' own pipeline."""

import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from torch import nn

from tests.tasks.text_models import WORDS, Encoder, text_settings, tokenizer

LABELS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
SHORT = "Thé films. 🙂 Goodly badlys a film goodslys"
LONG = " ".join(
    f"{WORDS[4 + n * n % 5]}{('', 's', 'ly', 'lys')[n * 7 % 11 % 4]}" for n in range(90)
)
POSITIONS = 32


class Logits(nn.Module):
    def __init__(self, bert):
        super().__init__()
        self.bert = bert

    def forward(self, input_ids, attention_mask):
        return self.bert(input_ids=input_ids, attention_mask=attention_mask).logits


def unigram():
    pieces = [word.removeprefix("##") if "#" in word else f"▁{word}" for word in WORDS[4:-1]]
    made = Tokenizer(models.Unigram([(piece, -1.0) for piece in WORDS[:4] + pieces + ["."]], 0))
    made.pre_tokenizer = pre_tokenizers.Metaspace()
    made.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    return made


def byte_level():
    """As RoBERTa's, which trims the space off each offset."""
    pieces = [word.removeprefix("##") if "#" in word else f"Ġ{word}" for word in WORDS[4:-1]]
    vocabulary = {piece: n for n, piece in enumerate(WORDS[:4] + pieces + ["."])}
    made = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]", continuing_subword_prefix=""))
    made.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    made.post_processor = processors.RobertaProcessing(
        ("[SEP]", 2), ("[CLS]", 1), add_prefix_space=False
    )
    return made


@pytest.fixture(scope="module")
def bert():
    import transformers

    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(WORDS),
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=8,
        max_position_embeddings=POSITIONS,
        initializer_range=0.7,
        id2label=dict(enumerate(LABELS)),
    )
    return transformers.BertForTokenClassification(config).eval()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("aggregation", "words"),
    [
        *((name, tokenizer) for name in ("simple", "first", "average", "max")),
        ("first", unigram),
        ("simple", byte_level),
    ],
)
def test_entities_are_the_pipelines(bench, bert, aggregation, words):
    import transformers

    bench.write("labels.txt", "\n".join(LABELS))
    text = text_settings(bench, "token_classifier", aggregation=aggregation, labels="labels.txt")
    words().save(str(bench.folder / "tokenizer.json"))
    ids = torch.ones(1, 9, dtype=torch.long)
    torch.jit.trace(Logits(bert), (ids, ids)).save(bench.folder / "net.pt")
    checked = bench.checked(f"{text}\nmax_length: {POSITIONS}", bench.folder / "net.pt")

    wrapped = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words(), model_max_length=POSITIONS, unk_token="[UNK]", pad_token="[PAD]"
    )
    pipeline = transformers.pipeline(
        "ner",
        bert,
        tokenizer=wrapped,
        aggregation_strategy=aggregation,
        stride=(POSITIONS - 2) // 2,
    )
    texts = [SHORT, LONG] if words is tokenizer else ["the films. goodly badlys a film", LONG]
    *replies, empty = checked.ask(
        *({"data": one} for one in texts), {"data": " "[: words is tokenizer]}
    )
    for one, reply in zip(texts, replies, strict=True):
        assert reply["entities"] == [
            {
                "label": entity["entity_group"],
                "score": pytest.approx(entity["score"], abs=1e-4),
                "text": one[entity["start"] : entity["end"]],
                "start": entity["start"],
                "end": entity["end"],
            }
            for entity in pipeline(one)
        ]
    assert replies[1]["entities"][-1]["end"] > len(LONG) * 0.8
    assert empty == {"entities": []}
    asked = checked.ask({"data": texts[0], "parameters": {"aggregation": "simple"}})
    simple = pipeline(texts[0], aggregation_strategy="simple")
    assert [entity["end"] for entity in asked["entities"]] == [entity["end"] for entity in simple]
    assert not checked.warnings


def test_labels_with_no_outside_are_a_doubt(bench):
    layer = bench.build(text_settings(bench, "token_classifier"), Encoder(3))
    assert list(layer.doubts) == ["entity_labels"]
