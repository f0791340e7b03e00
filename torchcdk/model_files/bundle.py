"""A bundle is a `source` that must be opened before its settings are known.

That is a tar.gz, a model server's archive as a folder, or an MXNet checkpoint.
"""

import os
import re
from pathlib import Path

from torchcdk.errors import BuildError
from torchcdk.model_files.formats import ModelFormat, detect_format

MOST_BYTES = 10 * 10**9
MOST_FILES = 100_000

_SUFFIX = re.compile(r"(\.tar\.gz|\.tgz|\.gz|\.model|-symbol\.json|-\d{4,}\.params)$", re.I)
_MARKS = ("MAR-INF/MANIFEST.json", "*-symbol.json", "inference.py", "code/inference.py")
_CLUTTER = ("__pycache__", "__MACOSX")


def has_bundle_name(name: str) -> bool:
    return bool(_SUFFIX.search(name))


def bundle_name(file_name: str) -> str:
    return _SUFFIX.sub("", file_name).removesuffix(".mar") or "model"


def is_bundle(path: Path) -> bool:
    """One that is not there yet is judged by its name."""
    if os.path.isdir(path):  # noqa: PTH112  (it takes a name that is too long)
        return any(any(path.glob(mark)) for mark in _MARKS)
    try:
        found = detect_format(path)
    except OSError:
        return has_bundle_name(path.name)
    # Not every writer of a symbol puts its nodes first.
    is_symbol = found is ModelFormat.UNKNOWN and path.name.endswith("-symbol.json")
    return is_symbol or found in (ModelFormat.TARBALL, ModelFormat.MXNET)


def files_in(folder: Path) -> list[str]:
    """Their relative names, in order, without hidden files and what systems leave behind."""
    names: list[str] = []
    size = 0
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = filter(_counts, folders)
        for file in (Path(parent, name) for name in filter(_counts, files)):
            if file.is_file():
                names.append(file.relative_to(folder).as_posix())
                size += file.stat().st_size
                check_limits(str(folder), len(names), size)
    return sorted(names)


def unwrapped(folder: Path) -> Path:
    """Archiving a folder, and not the files in it, puts them all one level down."""
    match [entry for entry in folder.iterdir() if _counts(entry.name)]:
        case [only] if only.is_dir() and only.name not in ("code", "MAR-INF"):
            return only
    return folder


def check_limits(shown: str, files: int, size: int) -> None:
    if files > MOST_FILES or size > MOST_BYTES:
        limit = f"{MOST_FILES:,} files" if files > MOST_FILES else f"{MOST_BYTES // 10**9} GB"
        raise BuildError(
            f"{shown} holds more than {limit}, which is the limit. Leave out what the model does "
            "not need, such as training checkpoints and data."
        )


def _counts(name: str) -> bool:
    return not name.startswith(".") and name not in _CLUTTER
