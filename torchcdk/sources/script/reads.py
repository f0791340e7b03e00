"""What a run of the user's Python depended on, and whether all of that is still the same."""

import json
import os
import re
import stat
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from torchcdk.cache.files import content_hash, hash_of
from torchcdk.cache.store import cache_dir
from torchcdk.errors import BuildError
from torchcdk.sources.onnx_file import external_data
from torchcdk.sources.script.connections import connection_in
from torchcdk.sources.script.packages import Packages
from torchcdk.spec import Frozen

Kind = Literal["read", "listed", "dated"]

_MOST_FACTS = 5000
"""More are a data set's, and would slow every synth. Its folders' listings still count."""
_MOST_HASHED_BYTES = 4 << 30
_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/lib", "/usr/lib", "/usr/share", "/usr/bin", "/bin")
_HUB_REPOSITORY = re.compile(r"[\\/](?:models|datasets)--[^\\/]+([\\/]refs[\\/])?")
_ABSENT, _FOLDER = "absent", "folder"


class Fact(NamedTuple):
    kind: Kind
    path: str
    stamp: str
    """While it stays, the file need not be read again."""
    state: str | None
    """None where only the stamp counts."""


class Reads(Frozen):
    folder: Path
    """The script's."""
    facts: tuple[Fact, ...]
    variables: dict[str, str]
    """Hashes of the values, which may be secrets."""
    packages: Packages
    connection: str | None
    """What it did that may have fetched something. No fact can show that to be the same."""
    settled: bool
    """False if something else changed a file while the script ran."""

    def hold_in(self, folder: Path) -> bool:
        """Whether the same script would read the same in `folder`, which may be another copy."""
        return (
            self.settled
            and all(_variable(name) == value for name, value in self.variables.items())
            and all(self._holds(fact, folder) for fact in self.facts)
            and self.packages.are_unchanged()
        )

    def own_contents(self) -> list[str]:
        """The hashes of the files in the script's folder, which every checkout shares."""
        visible = re.compile(re.escape(str(self.folder)) + r"([\\/][^.][^\\/]*)+")
        own = (fact for fact in self.facts if visible.fullmatch(fact.path))
        states = {fact.state or _ABSENT for fact in own if fact.kind == "read"}
        return sorted(states - {_ABSENT})

    def _holds(self, fact: Fact, folder: Path) -> bool:
        if folder == self.folder:
            return _is_true(fact, fact.path)
        # The script may have spelled the path out, or made it from its own.
        try:
            moved = str(folder / os.path.relpath(fact.path, self.folder))
        except ValueError:  # on another drive
            moved = fact.path
        is_own = Path(fact.path).is_relative_to(self.folder)
        likely, other = (moved, fact.path) if is_own else (fact.path, moved)
        return _is_true(fact, likely) and (_stamp(other) == _ABSENT or _is_true(fact, other))


def reads_in(log: Path, script: Path, named: Iterable[Path], ignored: Iterable[Path]) -> Reads:
    """Sums up the watcher's log.

    Args:
        named: Files that count although the log may not show them.
        ignored: Files and folders that do not count.
    """
    events = [json.loads(line) for line in log.read_bytes().splitlines()]

    def logged(wanted: str) -> list[str]:
        return [name for kind, name, *_ in events if kind == wanted]

    variables = {name: _variable(name) for name in logged("variable")}
    packages = Packages.of({*logged("imported")} - sys.stdlib_module_names, logged("packages"))
    temporary = logged("temporary")
    skipped = tuple(f"{path}{os.sep}" for path in (*ignored, *temporary, *_foreign(script)))
    written: set[str] = set()
    found: dict[tuple[Kind, str], list[int]] = {}
    events += [["read", file] for file in named]
    for kind, spelled, *time in events:
        path = str(Path(spelled))
        if kind == "wrote":
            written.add(path)
        # A file that it looked for before it wrote it counts: the next run may find it there.
        elif kind in ("read", "listed", "dated") and path not in written and _counts(path, skipped):
            found.setdefault((kind, path), time)

    settled = not any(
        time and kind == "read" and path not in written and _was_changed(path, time[0])
        for (kind, path), time in found.items()
    )
    facts = tuple(fact for fact in _facts(list(found)) if fact.state != _FOLDER)
    return Reads(
        folder=script.parent,
        facts=facts,
        variables=variables,
        packages=packages,
        connection=connection_in(events, installed=packages.installed),
        settled=settled,
    )


def _foreign(script: Path) -> list[Path]:
    """Folders of the system and of other programs' caches, unless the script lives in one."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    folders = [
        *map(Path, _SYSTEM),
        Path(sys.executable),
        Path(os.environ.get("HF_HOME") or caches / "huggingface").expanduser(),
        *Path(tempfile.gettempdir()).glob("torchinductor_*"),
        cache_dir(),
    ]
    return [folder for folder in folders if not script.is_relative_to(folder)]


def _counts(path: str, skipped: tuple[str, ...]) -> bool:
    """In Hugging Face's cache all is named by its content or commit, except where `main` points."""
    if repository := _HUB_REPOSITORY.search(path):
        return bool(repository[1]) and _stamp(path) != _ABSENT
    return not (path + os.sep).startswith(skipped)


def _was_changed(path: str, time: int) -> bool:
    with suppress(OSError):
        now = Path(path).stat()
        return stat.S_ISREG(now.st_mode) and now.st_mtime_ns != time
    return False


def _facts(found: list[tuple[Kind, str]]) -> Iterator[Fact]:
    crowds = Counter(Path(path).parent for _, path in found)
    found.sort(key=lambda one: (one[0] != "listed", crowds[Path(one[1]).parent], -_size(one[1])))
    found = found[:_MOST_FACTS]
    found += [("read", str(data)) for _, path in found for data in _onnx_weights(path)]
    budget = _MOST_HASHED_BYTES
    for kind, path in found:
        size = _size(path) if kind == "read" else 0
        is_hashed = size <= budget
        budget -= size * is_hashed
        yield Fact(kind, path, _stamp(path), _state(kind, path) if is_hashed else None)


def _onnx_weights(path: str) -> list[Path]:
    with suppress(OSError, BuildError):
        return external_data(Path(path)) if path.endswith(".onnx") else []
    return []


def _is_true(fact: Fact, path: str) -> bool:
    if fact.kind == "read" and _stamp(path) == fact.stamp:
        return True
    return fact.state is not None and _state(fact.kind, path) == fact.state


def _state(kind: Kind, name: str) -> str:
    path = Path(name)
    try:
        if kind == "listed":
            names = (entry.name for entry in path.iterdir())
            return hash_of(sorted(n for n in names if n not in ("__pycache__", ".DS_Store")))
        if kind == "dated":
            return str(path.stat().st_mtime_ns)
        return content_hash(path) if path.is_file() else _FOLDER if path.exists() else _ABSENT
    except OSError:
        return _ABSENT


def _stamp(path: str) -> str:
    """No program can set the time of the last change of status, so a copy never keeps it."""
    try:
        now = os.stat(path)  # noqa: PTH116
    except OSError:
        return _ABSENT
    return f"{now.st_ino} {now.st_size} {now.st_mtime_ns} {now.st_ctime_ns}"


def _size(path: str) -> int:
    return 0 if (stamp := _stamp(path)) == _ABSENT else int(stamp.split()[1])


def _variable(name: str) -> str:
    return hash_of(name, os.environ.get(name))
