"""Checks where a command will write before the work starts, and writes whole files only."""

from pathlib import Path

from torchcdk.cache.files import atomic_write
from torchcdk.errors import TorchCdkError
from torchcdk.progress import warn


def check_folder(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise TorchCdkError(f"{existing} is a file, not a folder. Give another --destination.")


def check_file(path: Path) -> None:
    if path.is_dir():
        raise TorchCdkError(f"{path} is a folder. Give --destination a file's name.")
    check_folder(path.parent)


def write_file(path: Path, content: bytes) -> None:
    """For a file that its user may have edited: other content that was there is kept beside it."""
    check_file(path)
    if path.is_file() and (old := path.read_bytes()) != content:
        backup = path.with_name(f"{path.name}.bak")
        _write(backup, old)
        warn(f"{path} is replaced. What it held is now in {backup}.")
    _write(path, content)


def _write(path: Path, content: bytes) -> None:
    with atomic_write(path) as temporary:
        temporary.write_bytes(content)
