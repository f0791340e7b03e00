"""Repositories for tests: some with configs alone, and tiny random models as they are saved."""

import json
import string

VOCABULARY = [
    *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "query", ":", ".", "?"),
    *string.ascii_letters,
    *(f"##{letter}" for letter in string.ascii_letters),
]


def configs(folder, architecture="BertModel", files=None, **config):
    """With empty weights. Each of `files` is JSON, or None to leave it out."""
    config = {"architectures": [architecture], "model_type": "bert", **config}
    everything = {"config.json": config, "model.safetensors": {}, "vocab.txt": {}, **(files or {})}
    for name, content in everything.items():
        if content is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(json.dumps(content))
    return folder


def edit(file, **keys):
    file.write_text(json.dumps(json.loads(file.read_text()) | keys))


def modules(*kinds):
    """sentence-transformers' modules.json, for a Transformer and then these."""
    paths = ["", *(f"{n}_{kind}" for n, kind in enumerate(kinds, 1))]
    types = [f"sentence_transformers.models.{kind}" for kind in ("Transformer", *kinds)]
    return {"modules.json": [{"path": p, "type": t} for p, t in zip(paths, types, strict=True)]}


def tiny(folder, architecture, **config):
    import torch
    import transformers

    torch.manual_seed(0)
    model_class = getattr(transformers, architecture)
    sizes = {
        "vocab_size": len(VOCABULARY),
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 32,
        "max_position_embeddings": 48,
        "initializer_range": 0.3,
        "pad_token_id": 0,
    }
    model_class(model_class.config_class(**sizes | config)).save_pretrained(folder)
    vocabulary = {word: index for index, word in enumerate(VOCABULARY)}
    transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(folder)
    return folder


def sentence_model(folder, *after, **options):
    """Saved by sentence-transformers, and loaded again."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.base.modules import Transformer

    encoder = Transformer(str(tiny(folder.with_name("encoder"), "BertModel")), max_seq_length=24)
    SentenceTransformer(modules=[encoder, *after], device="cpu", **options).save(
        str(folder), create_model_card=False
    )
    return SentenceTransformer(str(folder), device="cpu")
