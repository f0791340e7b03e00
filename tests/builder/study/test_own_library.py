"""The comparison of a repository with its own library, and the readings that it holds right."""

import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from tests.support.repositories import edit, sentence_model, tiny
from torchcdk.builder.job import LayerJob
from torchcdk.errors import BuildError
from torchcdk.sources.opening import load_spec

CLASSIFIER = "BertForSequenceClassification"
DECODER = {"num_key_value_heads": 1, "head_dim": 8}
T5 = {"eos_token_id": 3, "decoder_start_token_id": 0, "num_decoder_layers": 1, "d_ff": 16}
WINDOWS = {"attention_window": 8, "max_position_embeddings": 50}
TEMPLATE = "{% for one in messages %}{{ one.role }}: {{ one.content }}. {% endfor %}"


def read(folder, **keys):
    return load_spec({"engine": "libtorch", **keys}, source=folder)


def built(spec):
    """The layer's report. libtorch needs no conversion, so this takes a second or two."""
    from torchcdk.builder.study.repository import build_repository_layer

    tree, out = (Path(tempfile.mkdtemp(dir=spec.source.parent)) for _ in range(2))
    return build_repository_layer(LayerJob(spec=spec, model=spec.source, name="model"), tree, out)


def agrees(spec, library):
    report = built(spec)
    assert not report.doubts
    assert any(line.startswith(f"Compared with {library}") for line in report.lines)


def doubt(spec):
    [found] = built(spec).doubts
    assert found.name == "library_difference"
    return found.message


@pytest.mark.parametrize(
    ("architecture", "config", "keys", "library"),
    [
        ("CLIPTextModelWithProjection", {"eos_token_id": 3}, {}, "transformers' CLIPTextModelWith"),
        ("DPRContextEncoder", {"projection_dim": 8}, {}, "transformers' DPRContextEncoder"),
        ("Qwen3ForCausalLM", DECODER, {"handler": "text_embedder"}, "SentenceTransformer"),
        ("Qwen3ForSequenceClassification", DECODER | {"pad_token_id": None}, {}, "transformers'"),
        (CLASSIFIER, {"num_labels": 1}, {"prompt": "query: "}, "CrossEncoder"),
        ("LongformerModel", WINDOWS, {}, "SentenceTransformer"),
        ("LongformerForSequenceClassification", WINDOWS, {}, "transformers'"),
        ("BertForQuestionAnswering", {}, {}, "transformers' BertForQuestionAnswering"),
        ("T5ForSequenceClassification", T5, {"max_length": 48}, "transformers'"),
    ],
)
def test_an_architecture_is_read_as_its_library_does(tmp_path, architecture, config, keys, library):
    agrees(read(tiny(tmp_path / "model", architecture, **config), **keys), library)


def test_sparse_attention_is_refused_with_the_length_that_does_without(tmp_path):
    sparse = {"block_size": 4, "num_random_blocks": 1}
    folder = tiny(tmp_path / "model", "BigBirdForSequenceClassification", **sparse)
    with pytest.raises(BuildError, match="Write `max_length: 28`"):
        built(read(folder))
    agrees(read(folder, max_length=28), "transformers'")


def test_a_dropped_projection_is_a_doubt(tmp_path):
    spec = read(tiny(tmp_path / "model", "CLIPTextModelWithProjection", eos_token_id=3))
    states = replace(spec.assembly, auto_class="AutoModel", outputs=("last_hidden_state",))
    message = doubt(spec.model_copy(update={"assembly": states}))
    assert "would not answer as transformers' CLIPTextModelWithProjection does" in message


def test_a_text_is_cut_at_the_end_that_the_tokenizer_says(tmp_path):
    folder = tiny(tmp_path / "model", CLASSIFIER)
    edit(folder / "tokenizer_config.json", truncation_side="left", model_max_length=32)
    agrees(spec := read(folder), "transformers' text-classification pipeline")
    assert "differs" in doubt(spec.model_copy(update={"truncation_side": "right"}))


def test_the_users_own_keys_are_no_difference(tmp_path):
    from sentence_transformers.sentence_transformer.modules import Normalize, Pooling

    prompts = {"prompts": {"query": "query: "}, "default_prompt_name": "query"}
    sentence_model(folder := tmp_path / "model", Pooling(16, "mean"), Normalize(), **prompts)
    keys = {"prompt": "the ", "pooling": "cls", "unit_length": False}
    spec = read(folder, **keys, max_length=40, truncation_side="left")
    agrees(spec, "SentenceTransformer.encode")
    unasked = spec.model_copy(update={"assembly": replace(spec.assembly, written=())})
    assert "SentenceTransformer.encode" in doubt(unasked)


def test_a_chat_template_is_a_doubt(tmp_path):
    folder = tiny(tmp_path / "model", CLASSIFIER, num_labels=1)
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    assert "chat_template.jinja" in (spec := read(folder)).assembly.files
    assert "CrossEncoder.predict puts each text into the tokenizer's chat template" in doubt(spec)


def test_code_is_passed_over_only_if_transformers_has_taken_it_in(tmp_path):
    folder = tiny(tmp_path / "model", CLASSIFIER)
    code = {"AutoModelForSequenceClassification": "own.Model"}
    edit(folder / "config.json", auto_map=code | {"AutoConfig": "own.Config"})
    agrees(read(folder), "transformers'")
    edit(folder / "config.json", auto_map=code)
    assert "names its own code, own.Model" in doubt(read(folder))
    edit(folder / "config.json", model_type="own")
    with pytest.raises(BuildError, match=r"its own Python code.*`export` script"):
        built(read(folder))


def test_a_tokenizer_of_its_own_is_refused(tmp_path):
    folder = tiny(tmp_path / "model", CLASSIFIER)
    code = {"AutoTokenizer": ["own.Words", None]}
    edit(folder / "tokenizer_config.json", auto_map=code, tokenizer_class="Words")
    with pytest.raises(BuildError, match="its own Python code"):
        built(read(folder))


def test_unused_layers_of_an_unknown_class_are_a_doubt(tmp_path):
    from safetensors.torch import load_file, save_file

    file = tiny(tmp_path / "model", "BertModel") / "model.safetensors"
    save_file(load_file(file) | {"linear.weight": torch.ones(4, 16)}, file)
    edit(file.with_name("config.json"), architectures=["LateInteractionModel"])
    assert "would go unused, such as linear.weight" in doubt(read(file.parent))
