"""Reads a settings file, once. Nothing is fetched or unpacked, and the model need not exist."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, Self

from torchcdk.engines import default_engine
from torchcdk.settings.dialects import modernize
from torchcdk.settings.document import Document, Mistake
from torchcdk.settings.hub_address import HubAddress
from torchcdk.settings.naming import (
    SourceKind,
    check_pin,
    checked_address,
    source_format,
    source_kind,
)
from torchcdk.settings.paths import named_file, named_path
from torchcdk.settings.repository import check_written
from torchcdk.settings.schema import SettingsKeys
from torchcdk.settings.validation import validate

FileOrKeys = Path | str | Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What the user wrote, and no more. Paths are absolute."""

    path: Path
    document: Document
    """Words a mistake with its file and line."""
    written: dict[str, Any]
    """The keys that are given, in the current dialect."""
    keys: SettingsKeys
    """The same, typed, with the schema's defaults."""
    kind: SourceKind
    source: Path | None
    address: str | None
    """In place of `source`."""
    export: Path | None
    model_file: Path | None
    tokenizer_address: str | None

    @property
    def engine(self) -> str:
        """`auto` also where only the opened source can tell."""
        if self.keys.engine or self.kind != "file":
            return self.keys.engine or "auto"
        return default_engine(source_format(self.source, self.address)).name

    def choosing(self, **keys: object) -> Self:
        """As if these keys were written. None of them may name a file."""
        written = self.written | keys
        with self.document.reporting():
            return replace(self, written=written, keys=validate(written))


def load_settings(
    given: FileOrKeys,
    *,
    source: Path | str | None = None,
    pin: Callable[[str], str] = str,
    in_layer: bool = True,
) -> Settings:
    """Raises SettingsError with the file, the line and the likely fix.

    Args:
        given: A settings file, or its keys, whose paths are then relative to the current folder.
        source: The model's file or address, in place of the file's `source` or `export`.
        pin: Gives the address that a source stands for now, or else that source.
        in_layer: Whether `model` must lie under /opt, as it does in all that torchcdk packages.
    """
    return read_settings(open_document(given), source, pin, in_layer=in_layer)


def open_document(given: FileOrKeys) -> Document:
    if isinstance(given, Mapping):
        return Document(Path.cwd() / "settings", given)
    return Document(Path(given))


def read_settings(
    document: Document,
    source: Path | str | None,
    pin: Callable[[str], str],
    *,
    in_layer: bool = True,
) -> Settings:
    folder = document.path.absolute().parent
    with document.reporting():
        if "models" in document.data:
            raise Mistake(("models",), "The settings of one model are needed here, not a list.")
        modernize(document)
        keys = validate(document.data)
        if keys.source and keys.export:
            raise Mistake(("export",), "`source` already gives the model. Keep only one of them.")
        if in_layer:
            _check_model_path(keys.model)
        named = pin(str(source or keys.source)) if source or keys.source else None
        if hub := HubAddress.parse(named):
            address: str | None = check_pin(hub, is_key=not source)
        else:
            address = checked_address(named, ("source",))
        path = None if address else named_path(Path.cwd() if source else folder, named)
        if (kind := source_kind(document.data, path, address)) == "repository":
            check_written(document.data)
        return Settings(
            path=folder.resolve() / document.path.name,
            document=document,
            written=document.data,
            keys=keys,
            kind=kind,
            source=path,
            address=address,
            export=None if source else named_file(folder, keys.export, ("export",)),
            model_file=named_file(folder, keys.model_file, ("model_file",)),
            tokenizer_address=checked_address(keys.tokenizer, ("tokenizer",)),
        )


def _check_model_path(model: str) -> None:
    parts = PurePosixPath(model).parts
    if parts[:2] != ("/", "opt") or len(parts) < 3 or ".." in parts or model.endswith("/"):
        raise Mistake(
            ("model",),
            "This is where the function finds the model, so it must be a file under /opt, such as "
            "/opt/model.ptc. Name the model on this machine with `source`.",
        )
