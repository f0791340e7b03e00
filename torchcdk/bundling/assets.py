"""The files beside the binary. They are cached, since packing a large tokenizer takes seconds."""

from functools import cache
from pathlib import Path

from torchcdk.cache.files import Tree, content_hash, read_tree, write_tree
from torchcdk.cache.keys import key_of
from torchcdk.cache.store import cached
from torchcdk.codegen import generate_assets
from torchcdk.spec import Spec

_PACKAGE = Path(__file__).parents[1]
_RECIPE = ("codegen/*.py", "settings/tokenizer*.py")


def function_assets(spec: Spec, *, custom_handler: bool) -> Tree:
    def make() -> Tree:
        return generate_assets(spec, plain_tokenizer=custom_handler)

    if spec.is_table or not spec.tokenizer:
        return make()
    inputs = content_hash(spec.tokenizer), spec.model_dump_json(), custom_handler
    entry = cached(
        key_of("assets", _recipe(), inputs), lambda new: write_tree(make(), new / "tree")
    )
    return read_tree(entry / "tree")


@cache
def _recipe() -> list[str]:
    return sorted(content_hash(file) for pattern in _RECIPE for file in _PACKAGE.glob(pattern))
