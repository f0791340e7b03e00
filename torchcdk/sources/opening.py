"""Opens the settings' source with the opener for its kind, and so resolves them."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from torchcdk.cache import keys
from torchcdk.cache.store import cached
from torchcdk.lineup import Lineup
from torchcdk.model_files.formats import ModelFormat
from torchcdk.progress import note
from torchcdk.settings import Settings, Spec, complete, load_function_settings, load_settings
from torchcdk.settings.document import Mistake
from torchcdk.settings.naming import source_format
from torchcdk.settings.source import Source
from torchcdk.settings.tokenizer import check_tokenizer
from torchcdk.settings.written import FileOrKeys
from torchcdk.sources.bundle import open_bundle
from torchcdk.sources.estimator import with_columns
from torchcdk.sources.hub import open_repository
from torchcdk.sources.lookups import pin
from torchcdk.sources.remote import fetched
from torchcdk.sources.torchserve import read_archive
from torchcdk.tasks import HANDLERS


def load_spec(given: FileOrKeys, *, source: Path | str | None = None) -> Spec:
    """A followed source is taken at its recorded address."""
    return resolve(load_settings(given, source=source, pin=pin))


def load_specs(given: FileOrKeys, *, source: Path | str | None = None) -> Lineup[Spec]:
    """The same for a function's settings, which may list `models`."""
    return load_function_settings(given, source=source, pin=pin).models.map(resolve)


def resolve(settings: Settings) -> Spec:
    return complete(settings, open_source(settings))


def opens_at_once(settings: Settings) -> bool:
    """Whether `open_source` would fetch and unpack nothing, and need no model."""
    return settings.kind == "file" and not settings.tokenizer_address


def open_source(settings: Settings, *, quietly: bool = False) -> Source:
    """Tells what it takes from the source's own files."""
    source = Source(path=settings.source, address=settings.address)
    with settings.document.reporting():
        if settings.kind == "bundle":
            source = open_bundle(settings)
        holds_folder = source.bundle and source.path and source.path.is_dir()
        if settings.kind == "repository" or (holds_folder and not source.model_fn):
            source = open_repository(source, settings.written)
        elif not settings.keys.handler and (
            preset := _archive_preset(settings.written, source.path)
        ):
            source = replace(source, keys=source.keys | {"handler": preset})
        else:
            source = with_columns(source, settings.written)
    for line in () if quietly else source.lines:
        note(line)
    if settings.tokenizer_address:
        return replace(source, tokenizer=_tokenizer(settings.tokenizer_address))
    return source


def _archive_preset(data: dict[str, Any], source: Path | None) -> str | None:
    """A TorchServe archive's built-in handler, unless the settings say all that it would."""
    given = data.get("input")
    typed = isinstance(given, list) or (isinstance(given, dict) and "type" in given)
    described = typed or "signature" in data
    if source is None or (described and "return" in data):
        return None
    if not described and source.suffix.lower() == ".mar" and not source.is_file():
        raise Mistake(("source",), f"There is no file {source} to take the handler from.")
    if source_format(source) is not ModelFormat.ARCHIVE:
        return None

    archive = read_archive(source)
    if archive.handler in HANDLERS and not archive.python_handler:
        return archive.handler
    if described:
        return None
    kind = "is Python code, which does not run" if archive.python_handler else "has no preset"
    raise Mistake(
        ("source",),
        f"The archive's handler, {archive.handler}, {kind} in a torchcdk function. Say what it "
        f"does with `input` and `return`, or with `handler`: {', '.join(HANDLERS)}. Its own "
        "steps can become `hooks`.",
    )


def _tokenizer(address: str) -> Path:
    def fill(entry: Path) -> None:
        with fetched(address) as file:
            check_tokenizer(file, None)
            shutil.copyfile(file, entry / "tokenizer.json")

    return cached(keys.download(address, "tokenizer"), fill) / "tokenizer.json"
