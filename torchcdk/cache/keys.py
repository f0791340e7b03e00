"""The parts of torchcdk itself that go into a build, and the keys made from them."""

import hashlib
import json
from functools import cache
from pathlib import Path

from torchcdk import pins
from torchcdk.cache.files import Tree, read_tree

_PACKAGE = Path(__file__).parents[1]
# A wheel has the C++ inside the package; a checkout has it beside.
LAMBDA_SRC = next(
    folder for root in (_PACKAGE, _PACKAGE.parent) if (folder := root / "lambda_src").is_dir()
)


def with_unix_lines(tree: Tree) -> dict[str, bytes]:
    """Git on Windows may have changed the line ends, which must not change a key."""
    return {name: content.replace(b"\r\n", b"\n") for name, content in tree.items()}


def library_sources() -> Tree:
    return with_unix_lines(read_tree(LAMBDA_SRC, frozenset({"tests", "fuzz"})))


@cache
def python_sources() -> Tree:
    """The `torchcdk` package, as far as it works on models and functions."""
    tree = read_tree(_PACKAGE, frozenset({"__pycache__", "lambda_src"}))
    parts = (
        *("builder/", "fitting/", "model_files/", "reference/", "tasks/"),
        *("engines.py", "errors.py", "runtime_api.py", "sandbox.py", "spec.py", "target.py"),
        *("assembly.py", "doubts.py", "lambda_cpu.", "text_files.py", "sources/model_source.py"),
    )
    used = {name: content for name, content in tree.items() if name.startswith(parts)}
    return with_unix_lines({"__init__.py": b"", **used})


def digest(tree: Tree, *prefixes: str) -> dict[str, str]:
    """For a key: the hashes of the files whose names start with any of `prefixes`, or of all."""
    chosen = (name for name in tree if name.startswith(prefixes or ""))
    return {name: hashlib.sha256(tree[name]).hexdigest() for name in chosen}


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


@cache
def toolchain_key() -> str:
    return key_of(pins.TORCH_VERSION, [p.sha256 for p in (*pins.conda_packages(), *pins.wheels())])
