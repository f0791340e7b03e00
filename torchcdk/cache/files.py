"""Writing and hashing files safely."""

import hashlib
import json
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from torchcdk.model_files.bundle import files_in

Tree = Mapping[str, bytes]
"""The files of a folder, by their relative POSIX paths."""

_BLOCK_BYTES = 1 << 20
_TEXT_SUFFIXES = {
    *(".py", ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".toml", ".cfg", ".ini"),
    *(".txt", ".csv", ".tsv", ".md", ".xml"),
}


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yields a temporary path, which replaces `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_hash(path: Path) -> str:
    """For a file that is named as text, it is the same with either line end."""
    if path.suffix.lower() not in _TEXT_SUFFIXES:
        return sha256_of(path)
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES) + file.readline():
            digest.update(block.replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def folder_hash(folder: Path) -> str:
    return hash_of({name: content_hash(folder / name) for name in files_in(folder)})


def tree_hash(tree: Tree) -> str:
    return hash_of({name: hashlib.sha256(content).hexdigest() for name, content in tree.items()})


def hash_of(*values: object) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def with_unix_lines(tree: Tree) -> dict[str, bytes]:
    """Git on Windows may have changed the line ends, which must not change a key."""
    return {name: content.replace(b"\r\n", b"\n") for name, content in tree.items()}


def read_tree(folder: Path, skip: frozenset[str] = frozenset()) -> dict[str, bytes]:
    """Leaves out hidden files and folders, and those named in `skip`."""
    tree: dict[str, bytes] = {}
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or entry.name in skip:
            continue
        if entry.is_dir():
            tree |= {f"{entry.name}/{name}": data for name, data in read_tree(entry, skip).items()}
        elif entry.is_file():
            tree[entry.name] = entry.read_bytes()
    return tree


def write_tree(tree: Tree, folder: Path) -> None:
    for name, content in tree.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
