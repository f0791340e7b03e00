"""Keeps what the user's Python made, for as long as all that it read stays the same."""

import shutil
import tempfile
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from torchcdk.build.cache import cache_dir, cached, keep, locked
from torchcdk.build.files import atomic_write, content_hash
from torchcdk.build.model_scripts import WATCH_LOG
from torchcdk.build.script_files import script_files
from torchcdk.build.script_reads import Reads, reads_in
from torchcdk.build.sources import key_of
from torchcdk.errors import BuildError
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
        family = key_of("runs", self.is_python and content_hash(self.script), self.subject)
        records = cache_dir() / "runs" / family
        with locked(family):
            if rebuild and records.exists():
                shutil.rmtree(records)
            if found := self._find(records / self.variant):
                return found
            run = self._run()
            with atomic_write(records / self.variant / run.entry) as record:
                record.write_text(run.model_dump_json(), encoding="utf-8")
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

    def _run(self) -> Run:
        name, made = uuid.uuid4().hex, []
        cached(name, lambda entry: made.append(self._make(entry)))
        [(product, reads)] = made
        return Run(entry=name, product=product, reads=reads)

    def _make(self, entry: Path) -> tuple[Product, Reads]:
        with tempfile.TemporaryDirectory(prefix="torchcdk-") as temporary:
            scratch = Path(temporary)
            (log := scratch / WATCH_LOG).touch()
            product = self.make(entry, scratch)
            named = script_files(self.script) if self.is_python else []
            return product, reads_in(log, self.script, named, [scratch, entry, *self.known])
