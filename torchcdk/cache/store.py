"""Finished artifacts, kept under the hash of what went into them."""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from torchcdk.cache.files import sha256_of
from torchcdk.progress import step, warn

_MOST_BYTES = 10 << 30
_SAFE_SECONDS = 24 * 3600
_PRUNE_SECONDS = 3600  # it reads every entry's sizes
_RECORD = "contents.json"


def cache_dir() -> Path:
    chosen = os.environ.get("TORCHCDK_CACHE_DIR")
    return Path(chosen or user_cache_path("torchcdk", appauthor=False)).expanduser().resolve()


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Holds `name` against other builds. The system lets go of it if this process dies."""
    (folder := cache_dir() / "locks").mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / name)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        with step("Waiting for another build"):
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder inside the cache, where the builder can see it."""
    (parent := cache_dir() / "scratch").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def entry_folder(key: str) -> Path:
    return cache_dir() / "artifacts" / key


def keep(key: str) -> bool:
    """Marks the entry as used, without reading it. False if there is none."""
    try:
        os.utime(entry_folder(key))
    except FileNotFoundError:
        return False
    return True


def cached(key: str, fill: Callable[[Path], None], *, refresh: bool = False) -> Path:
    """The folder of the entry `key`. If it is absent or damaged, `fill` makes its files first.

    Args:
        refresh: Fill it again in any case. The old files stay if that fails.
    """
    entry = entry_folder(key)
    with locked(key):
        if not refresh and entry.exists() and not _is_whole(entry):
            warn(f"The cache entry {key[:12]} is damaged, and is built again.")
            shutil.rmtree(entry)
        if not refresh and keep(key):
            return entry
        with scratch_folder() as scratch:
            (new := scratch / "entry").mkdir()
            fill(new)
            (new / _RECORD).write_text(json.dumps(_contents(new)))
            entry.parent.mkdir(exist_ok=True)
            if entry.exists():
                entry.rename(scratch / "old")
            new.rename(entry)
    _prune()
    return entry


def _contents(entry: Path) -> dict[str, str]:
    files = (file for file in entry.rglob("*") if file.is_file() and file.name != _RECORD)
    return {file.relative_to(entry).as_posix(): sha256_of(file) for file in files}


def _is_whole(entry: Path) -> bool:
    try:
        return bool(json.loads((entry / _RECORD).read_bytes()) == _contents(entry))
    except (OSError, ValueError):
        return False


def _prune() -> None:
    """Drops what killed builds left, and the least used entries. Spares all of the last day."""
    # Another build may be pruning too, and whatever this one misses can wait.
    with suppress(OSError):
        mark = cache_dir() / "pruned"
        if mark.exists() and mark.stat().st_mtime > time.time() - _PRUNE_SECONDS:
            return
        mark.touch()
        stale = time.time() - _SAFE_SECONDS
        for folder in (cache_dir() / "scratch").iterdir():
            if folder.stat().st_mtime < stale:
                shutil.rmtree(folder)
        kept = 0
        entries = [(e.stat().st_mtime, e) for e in (cache_dir() / "artifacts").iterdir()]
        for used, entry in sorted(entries, reverse=True):
            kept += sum(file.stat().st_size for file in entry.rglob("*"))
            if kept > _MOST_BYTES and used < stale:
                shutil.rmtree(entry)
