"""Reads what a TorchServe `.mar` archive says about its model, with no torch."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from torchcdk.errors import SettingsError
from torchcdk.model_files.extraction import open_archive
from torchcdk.model_files.formats import ModelFormat
from torchcdk.model_files.labels import parse_labels
from torchcdk.settings.document import Mistake
from torchcdk.settings.naming import source_format
from torchcdk.tasks import HANDLERS
from torchcdk.text_files import decode

_MANIFEST = "MAR-INF/MANIFEST.json"
_LABELS = "index_to_name.json"


@dataclass(frozen=True, kw_only=True)
class Archive:
    """`weights` and `model_file` name members of the archive."""

    name: str | None
    weights: str | None
    model_file: str | None
    handler: str
    """A built-in handler's name, or a Python file."""
    labels: tuple[str, ...]
    compile: bool
    """Whether the `pt2` options ask for a compiled model."""
    members: tuple[str, ...]

    @property
    def python_handler(self) -> bool:
        module = self.handler.partition(":")[0]
        return module.endswith(".py") or f"{module}.py" in self.members


def read_archive(path: Path) -> Archive:
    with open_archive(path) as archive:
        members = tuple(archive.namelist())
        model = _model_section(_text(archive, _MANIFEST, path), path)
        config = model.get("configFile")
        labels = _text(archive, _LABELS, path) if _LABELS in members else None
        return Archive(
            name=model.get("modelName"),
            weights=model.get("serializedFile"),
            model_file=model.get("modelFile"),
            handler=model.get("handler", ""),
            labels=parse_labels(labels, f"{path}: {_LABELS}") if labels else (),
            compile=config is not None and _asks_to_compile(_text(archive, config, path), path),
            members=members,
        )


def archive_preset(data: dict[str, Any], source: Path | None) -> str | None:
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
    kind = "is Python code, and no Python runs" if archive.python_handler else "has no preset"
    raise Mistake(
        ("source",),
        f"The archive's handler, {archive.handler}, {kind} in a torchcdk function. Say what it "
        f"does with `input` and `return`, or with `handler`: {', '.join(HANDLERS)}.",
    )


def _bytes(archive: zipfile.ZipFile, name: str, path: Path) -> bytes:
    try:
        return archive.read(name)
    except KeyError:
        raise SettingsError(f"{path} lacks {name}. Archive the model again with it.") from None


def _text(archive: zipfile.ZipFile, name: str, path: Path) -> str:
    return decode(_bytes(archive, name, path), f"{name} in {path}")


def _model_section(text: str, path: Path) -> dict[str, str]:
    try:
        section = json.loads(text)["model"]
        return {key: value for key, value in section.items() if value and isinstance(value, str)}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise SettingsError(
            f'{_MANIFEST} in {path} is not JSON with a "model" object. '
            "Make the archive with torch-model-archiver."
        ) from None


def _asks_to_compile(config: str, path: Path) -> bool:
    """TorchServe has spelled this as a backend's name, a flat mapping and two sub-mappings."""
    try:
        pt2 = _mapping(YAML(typ="safe").load(config)).get("pt2")
    except YAMLError as error:
        raise SettingsError(f"The config file in {path} is not valid YAML: {error}") from None
    if not isinstance(pt2, dict):
        return bool(pt2)
    return bool(
        pt2.get("backend")
        or _mapping(pt2.get("compile")).get("enable")
        or _mapping(pt2.get("export")).get("aot_compile")
    )


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
