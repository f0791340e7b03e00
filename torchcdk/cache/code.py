"""The parts of torchcdk itself that a stage of the build runs, and what they do.

A stage names its own modules. All that those import, or name in a string, counts too.
"""

import ast
import hashlib
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from torchcdk.cache.files import (
    Tree,
    atomic_write,
    hash_of,
    read_tree,
    tree_hash,
    with_unix_lines,
)
from torchcdk.cache.store import cache_dir

_PACKAGE = Path(__file__).parents[1]
# A wheel has the C++ inside the package; a checkout has it beside.
LAMBDA_SRC = next(
    folder for root in (_PACKAGE, _PACKAGE.parent) if (folder := root / "lambda_src").is_dir()
)
_FOR_PEOPLE = (".js", ".css", ".html", ".schema.json")
_ENTRY = "builder/__main__.py"  # every job runs it, and only its own part of what that imports
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef, ast.If)


class _Outline(NamedTuple):
    meaning: str
    """A hash that no docstring, comment or layout changes."""
    needs: list[str]


@cache
def library_sources() -> Tree:
    return with_unix_lines(read_tree(LAMBDA_SRC, frozenset({"tests", "fuzz"})))


@cache
def builder_sources() -> Tree:
    """The `torchcdk` package as the builder gets it."""
    names = _reached(("builder/", "tasks/"))
    names |= {f"{folder}/__init__.py" for name in names for folder in PurePosixPath(name).parents}
    return {"__init__.py": b"", **{name: _sources()[name] for name in names & _sources().keys()}}


def meaning_of(*roots: str) -> str:
    """A hash of the modules whose paths start with any of `roots`, and of all that they need."""
    return hash_of({name: _outlines()[name].meaning for name in {_ENTRY, *_reached(roots)}})


def _reached(roots: tuple[str, ...]) -> set[str]:
    pending = [name for name in _sources() if name.startswith(roots) and name.endswith(".py")]
    assert pending, roots
    reached: set[str] = set()
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            pending += _outlines()[name].needs
    return reached


@cache
def _sources() -> Tree:
    return with_unix_lines(read_tree(_PACKAGE, frozenset({"__pycache__", "lambda_src"})))


@cache
def _outlines() -> dict[str, _Outline]:
    """Parsing every module takes a second, which a repeat synth should not pay."""
    kept = cache_dir() / "outlines" / tree_hash(_sources())
    try:
        return {name: _Outline(*fields) for name, fields in json.loads(kept.read_bytes()).items()}
    except (OSError, ValueError):
        outlines = {name: _outline(name, content) for name, content in _sources().items()}
    with atomic_write(kept) as file:
        file.write_text(json.dumps(outlines))
    return outlines


def _outline(name: str, content: bytes) -> _Outline:
    if not name.endswith(".py"):
        return _Outline(hashlib.sha256(content).hexdigest(), [])
    module = ast.parse(content)
    for node in ast.walk(module):
        if isinstance(node, _DOCUMENTED):
            node.body = [step for step in node.body if not _is_docstring(step)]
    paths = (dotted.removeprefix("torchcdk.").replace(".", "/") for dotted in _named(module))
    modules = {file for path in paths for file in (f"{path}.py", f"{path}/__init__.py")}
    folder = name.rpartition("/")[0]
    data = (
        other
        for other in _sources()
        if other.rpartition("/")[0] == folder and not other.endswith((".py", *_FOR_PEOPLE))
    )
    return _Outline(hash_of(_plain(module)), [*sorted(modules & _sources().keys()), *data])


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _named(module: ast.Module) -> Iterator[str]:
    for node in ast.walk(module):
        match node:
            case ast.ImportFrom(module=str(parent)) if parent.partition(".")[0] == "torchcdk":
                yield from (parent, *(f"{parent}.{alias.name}" for alias in node.names))
            case ast.alias(name=text) | ast.Constant(value=str(text)) if text.startswith(
                "torchcdk."
            ):
                yield text.partition(":")[0]


def _plain(node: object) -> object:
    """Unlike `ast.dump`, it is the same in each release of Python: those add only empty fields."""
    if isinstance(node, ast.AST):
        fields = {key: _plain(value) for key, value in ast.iter_fields(node)}
        return type(node).__name__, {key: value for key, value in fields.items() if value}
    if isinstance(node, list):
        return [_plain(item) for item in node]
    return None if node is None else ascii(node)
