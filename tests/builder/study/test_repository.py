"""The model and the tokenizer that the builder makes of a repository, against its own library."""

import json

import pytest
import torch
from tokenizers import Tokenizer

from tests.support.repositories import VOCABULARY, sentence_model, tiny
from torchcdk.builder.job import LayerJob
from torchcdk.errors import BuildError
from torchcdk.sources.opening import load_spec

TEXTS = ["The Cat sat on the mat.", "A b"]


def load(folder, **keys):
    from torchcdk.builder.study.repository.pretrained import loading
    from torchcdk.builder.study.repository.text_model import load_text_model

    spec = load_spec(keys, source=folder)
    with loading(spec):
        return load_text_model(spec, folder, folder.with_name("shipped.json"))[0]


def traced(folder, texts):
    """The trace's answer to a padded batch, through the tokenizer that would ship."""
    from torchcdk.builder.study.repository.saving import save

    model, file = load(folder), folder.with_name("model.pt")
    save(model, "traced", file)
    tokenizer = Tokenizer.from_file(str(folder.with_name("shipped.json")))
    tokenizer.enable_padding()
    rows = [(row.ids, row.attention_mask, row.type_ids) for row in tokenizer.encode_batch(texts)]
    return torch.jit.load(file)(*torch.tensor(rows).unbind(1)[: 2 + model.takes_types])


@pytest.mark.parametrize("include_prompt", [True, False])
def test_every_module_of_sentence_transformers(tmp_path, include_prompt):
    from sentence_transformers.sentence_transformer import modules

    library = sentence_model(
        tmp_path / "model",
        modules.Pooling(16, modules.Pooling.POOLING_MODES, include_prompt=include_prompt),
        modules.Dense(96, 12, use_residual=True),
        modules.LayerNorm(12),
        modules.Dense(12, 12, bias=False, activation_function=torch.nn.Identity()),
        modules.Normalize(),
        truncate_dim=10,
        prompts={"query": "query: "},
        default_prompt_name="query",
    )
    found = traced(tmp_path / "model", [f"query: {text}" for text in TEXTS])
    torch.testing.assert_close(found, library.encode(TEXTS, convert_to_tensor=True))


def test_an_older_layout_with_pickled_weights_and_lower_case(tmp_path):
    from safetensors.torch import load_file
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling

    sentence_model(folder := tmp_path / "model", Pooling(16, "max"))
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    for name in ("model.safetensors", "tokenizer.json"):
        (folder / name).unlink()
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY))
    (folder / "sentence_bert_config.json").write_text(json.dumps({"do_lower_case": True}))
    expected = SentenceTransformer(str(folder), device="cpu").encode(TEXTS, convert_to_tensor=True)
    torch.testing.assert_close(traced(folder, TEXTS), expected)


@pytest.mark.parametrize(
    ("architecture", "config"),
    [
        ("BertForSequenceClassification", {"num_labels": 1}),
        ("DistilBertForQuestionAnswering", {"hidden_dim": 32}),
    ],
)
def test_pairs_get_what_transformers_gives(tmp_path, architecture, config):
    import transformers

    folder = tiny(tmp_path / "model", architecture, **config)
    pairs = [("Who sat?", text) for text in TEXTS]
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(pairs, padding=True)
    model = getattr(transformers, architecture).from_pretrained(folder)
    expected = model(**inputs.convert_to_tensors("pt")).to_tuple()
    found = traced(folder, pairs)
    torch.testing.assert_close(found if isinstance(found, tuple) else (found,), expected)


def test_an_untrained_head_is_refused(tmp_path):
    with pytest.raises(BuildError, match=r"lacks weights .* classifier.bias.*random"):
        load(tiny(tmp_path / "model", "BertModel"), handler="text_classifier")


def test_a_trace_that_fixes_the_length_is_not_taken(tmp_path):
    from torchcdk.builder.study.repository.saving import save
    from torchcdk.reference.saving import Unfaithful

    model = load(tiny(tmp_path / "model", "BertModel"))
    model.model.embeddings.register_forward_hook(lambda _, __, out: out / int(out.shape[1]))
    with pytest.raises(Unfaithful, match="answers otherwise"):
        save(model, "traced", tmp_path / "model.pt")


def test_a_trace_that_holds_only_for_short_texts_says_how_short(tmp_path):
    from torchcdk.builder.study.repository.saving import OnlyShortTexts, save

    model = load(tiny(tmp_path / "model", "BertModel", max_position_embeddings=300))
    model.model.embeddings.register_forward_hook(lambda _, __, x: x if x.shape[1] <= 200 else -x)
    with pytest.raises(OnlyShortTexts) as refusal:
        save(model, "traced", tmp_path / "model.pt")
    assert refusal.value.most_tokens == 200


@pytest.mark.slow
def test_a_model_that_cannot_be_traced_is_exported(tmp_path, monkeypatch):
    from torchcdk.builder.study.repository import build_repository_layer

    folder = tiny(tmp_path / "model", "BertForSequenceClassification")
    spec = load_spec({}, source=folder)
    monkeypatch.setattr(torch.jit, "trace", None)
    for name in ("tree", "out"):
        (tmp_path / name).mkdir()
    job = LayerJob(spec=spec, model=folder, name="model")
    report = build_repository_layer(job, tmp_path / "tree", tmp_path / "out")
    assert "BertForSequenceClassification was exported." in report.lines
    assert report.model_error < 1e-4
