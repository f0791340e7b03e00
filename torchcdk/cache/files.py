"""Writing and hashing files safely."""

import codecs
import hashlib
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

Tree = Mapping[str, bytes]
"""The files of a folder, by their relative POSIX paths."""

_BLOCK_BYTES = 1 << 20
_CONTROL = bytes(set(range(32)) - set(b"\t\n\f\r"))
# Raw numbers can happen to be valid text.
_BINARY_SUFFIXES = {".bin", ".raw", ".dat", ".data", ".pt", ".pth", ".pkl", ".ppm", ".pgm", ".pb"}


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


def content_hash(file: Path) -> str:
    """A hash that is the same for a text with either line end. Any other file counts whole."""
    is_text = file.suffix.lower() not in _BINARY_SUFFIXES
    return (is_text and _text_hash(file)) or sha256_of(file)


def _text_hash(path: Path) -> str | None:
    """None unless it is UTF-8 with no control characters."""
    digest, decoder = hashlib.sha256(), codecs.getincrementaldecoder("utf-8")()
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            while block.endswith(b"\r") and (more := file.read(1)):
                block += more
            try:
                decoder.decode(block, final=not file.peek(1))
            except UnicodeDecodeError:
                return None
            if len(block.translate(None, _CONTROL)) < len(block):
                return None
            digest.update(block.replace(b"\r\n", b"\n"))
    return f"text-{digest.hexdigest()}"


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
