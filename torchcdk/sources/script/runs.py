"""Keeps what the user's Python made, for as long as all that it read stays the same.

A run that opened a connection is good only for the build that made it.
"""

import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

from torchcdk.cache import keys
from torchcdk.cache.files import atomic_write
from torchcdk.cache.store import cache_dir, cached, entry_folder, keep, locked
from torchcdk.errors import BuildError
from torchcdk.progress import note
from torchcdk.sources.script.files import script_files
from torchcdk.sources.script.process import WATCH_LOG
from torchcdk.sources.script.reads import Reads, reads_in
from torchcdk.spec import Frozen

_MOST_RECORDS = 16


class Product(Frozen):
    file: str
    """Its path in the cache entry."""
    fingerprint: str
    name: str


class Run(Frozen):
    entry: str
    product: Product
    reads: Reads


# The entries of the runs that each has made.
_of_this_build: ContextVar[set[str] | None] = ContextVar("runs", default=None)
_of_apps: WeakKeyDictionary[object, set[str]] = WeakKeyDictionary()


@contextmanager
def one_build(app: object = None) -> Iterator[None]:
    """Inside it, a script that connects runs once. All the blocks of one `app` count as one."""
    runs = _of_this_build.get() if app is None else _of_apps.setdefault(app, set())
    token = _of_this_build.set(set() if runs is None else runs)
    try:
        yield
    finally:
        _of_this_build.reset(token)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    script: Path
    """The user's Python, or the settings file if the Python is inside an archive."""
    subject: str
    """What it works on. A rebuild forgets every variant of the script and subject."""
    variant: str
    make: Callable[[Path, Path], Product]
    """Fills the folder that it is given first. The second is the scratch folder to run in."""
    is_python: bool = True
    known: Sequence[Path] = ()
    """The files that `subject` stands for."""

    def run(self, *, rebuild: bool) -> Run:
        family = keys.runs(self.script if self.is_python else None, self.subject)
        records = cache_dir() / "runs" / family
        with locked(family):
            if rebuild and records.exists():
                shutil.rmtree(records)
            folder, fresh = records / self.variant, _of_this_build.get()
            found = self._find(folder)
            if found and (not found.reads.connection or found.entry in (fresh or ())):
                return found
            run = self._run(found)
            with atomic_write(folder / run.entry) as record:
                record.write_text(run.model_dump_json(), encoding="utf-8")
            if fresh is not None:
                fresh.add(run.entry)
            return run

    def file(self, run: Run) -> Path:
        """What the run made. A damaged entry is made again, and must come out the same."""

        def fill(entry: Path) -> None:
            if self._make(entry)[0] != run.product:
                raise BuildError(
                    "The cached model was damaged, and came out different when it was made "
                    "again. Build again to use the new one."
                )

        return cached(run.entry, fill) / run.product.file

    def _find(self, folder: Path) -> Run | None:
        records = sorted(folder.glob("[!.]*"), key=lambda record: -record.stat().st_mtime_ns)
        for record in records[_MOST_RECORDS:]:
            record.unlink()
        for record in records[:_MOST_RECORDS]:
            with suppress(ValueError):  # A damaged record is as good as none.
                run = Run.model_validate_json(record.read_bytes())
                if run.reads.hold_in(self.script.parent) and keep(run.entry):
                    record.touch()
                    return run
        return None

    def _run(self, last: Run | None) -> Run:
        """A model that came out as it `last` did is not stored again."""
        name, made = uuid.uuid4().hex, []
        cached(name, lambda entry: made.append(self._make(entry)))
        [(product, reads)] = made
        if reads.connection:
            note(f"The model's Python {reads.connection}, so the next build runs it again.")
        if last and last.product == product:
            shutil.rmtree(entry_folder(name))
            name = last.entry
        return Run(entry=name, product=product, reads=reads)

    def _make(self, entry: Path) -> tuple[Product, Reads]:
        with tempfile.TemporaryDirectory(prefix="torchcdk-") as temporary:
            scratch = Path(temporary)
            (log := scratch / WATCH_LOG).touch()
            product = self.make(entry, scratch)
            named = script_files(self.script) if self.is_python else []
            return product, reads_in(log, self.script, named, [scratch, entry, *self.known])
