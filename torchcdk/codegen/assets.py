"""The files that are shipped beside the binary."""

import json

from torchcdk.settings import Spec
from torchcdk.settings.tokenizer import check_tokenizer
from torchcdk.text_files import read_text

LABELS = "labels.json"
TOKENIZER = "tokenizer.json"


def generate_assets(spec: Spec) -> dict[str, bytes]:
    """Always UTF-8 with line feeds, so that every checkout gives the same bytes."""
    assets = {}
    if spec.labels:
        assets[LABELS] = json.dumps(spec.labels, ensure_ascii=False, indent=0) + "\n"
    if spec.tokenizer:
        assets[TOKENIZER] = read_text(spec.tokenizer)
        check_tokenizer(spec.tokenizer, spec.most_tokens)
    return {f"assets/{name}": text.encode() for name, text in assets.items()}
