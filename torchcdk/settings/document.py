"""A YAML file as plain data that remembers the line of every key."""

import copy
import difflib
import io
import json
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from torchcdk.errors import SettingsError
from torchcdk.text_files import read_text

Place = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""

_TAG = "tag:yaml.org,2002:"
_MAX_DEPTH = 32
_MAX_VALUES = 200_000


class Mistake(Exception):
    """Something wrong at a place in the settings. `Document.report` adds the file and line."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place


def spell(place: Place) -> str:
    """Such as `input[1].shape`."""
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in place).removeprefix(".")


def nearest(word: str, known: Iterable[str]) -> str | None:
    return next(iter(difflib.get_close_matches(word.lower(), list(known), n=1)), None)


def _settings_text(path: Path) -> str:
    try:
        return read_text(path)
    except SettingsError:
        if path.suffix.lower() in (".yaml", ".yml", ".json"):
            raise
    raise SettingsError(
        f"{path} is not a settings file. Give a YAML file, which names the model as `source`; "
        "`torchcdk init DIR --source MODEL` drafts one."
    )


def _plain(mapping: Mapping[str, Any]) -> dict[str, Any]:
    def plain(value: Any) -> object:
        return dict(value) if isinstance(value, Mapping) else os.fspath(value)

    try:
        return dict(json.loads(json.dumps(mapping, default=plain)))
    except (TypeError, ValueError) as error:
        raise SettingsError(
            f"The settings may hold only text, paths, numbers, lists and mappings: {error}."
        ) from None


def _as_yaml(data: object) -> str:
    text = io.StringIO()
    YAML(typ="safe", pure=True).dump(data, text)
    return text.getvalue()


class Document:
    def __init__(self, path: Path, mapping: Mapping[str, Any] | None = None) -> None:
        """With a `mapping`, there is no file: `path` only says what other paths are relative to."""
        self.path = path
        self.mapping = None if mapping is None else _plain(mapping)
        self._lines: dict[Place, int] = {}
        self._written_as: dict[Place, Place] = {}
        self._within: Place = ()
        self._yaml = YAML(typ="safe", pure=True)
        text = _settings_text(path) if mapping is None else _as_yaml(self.mapping)
        root = self._compose(text)
        if not isinstance(root, MappingNode):
            raise SettingsError(
                f"{path}:1: expected settings, each line a `key: value`. "
                "`torchcdk settings` writes a file to start from."
            )
        self._lines[()] = root.start_mark.line + 1
        with self.reporting():
            self.data: dict[str, Any] = self._value(root, ())

    def part(self, place: Place) -> "Document":
        """The keys at this place, as settings of their own. Mistakes name the whole place."""
        part = copy.copy(self)
        part.data, part._within, part._written_as = self._mapping(place) or {}, place, {}
        return part

    def move(self, old: Place, new: Place) -> None:
        """Gives a value another key. Mistakes in it are still reported where it was written."""
        source = self._mapping(old[:-1])
        if source is None or old[-1] not in source:
            return
        target = self._mapping(new[:-1])
        if target is None:
            raise Mistake(old, f"Move this key to `{spell(new)}`.")
        if new[-1] in target:
            raise Mistake(old, f"This is an older name for `{spell(new)}`. Keep only one of them.")
        target[new[-1]] = source.pop(old[-1])
        self._written_as[new] = old

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turns the block's Mistakes into one SettingsError."""
        try:
            yield
        except Mistake as mistake:
            raise self.report(mistake) from None
        except ExceptionGroup as group:
            raise self.report(*(e for e in group.exceptions if isinstance(e, Mistake))) from None

    def report(self, *mistakes: Mistake) -> SettingsError:
        return SettingsError("\n".join(self.lines(*mistakes)))

    def lines(self, *mistakes: Mistake) -> tuple[str, ...]:
        """A line for each mistake, in the file's order."""
        lines = []
        for mistake in mistakes:
            place = self._within + self._original(mistake.place)
            written = next(place[:n] for n in range(len(place), -1, -1) if place[:n] in self._lines)
            key = f"{spell(place)}: " if place else ""
            lines.append((self._lines[written], f"{key}{mistake}"))
        if self.mapping is not None:
            return tuple(f"{self.path.name}: {text}" for _, text in sorted(lines))
        return tuple(f"{self.path}:{n}: {text}" for n, text in sorted(lines))

    def _original(self, place: Place) -> Place:
        for new, old in self._written_as.items():
            if place[: len(new)] == new:
                return old + place[len(new) :]
        return place

    def _mapping(self, place: Place) -> dict[Any, Any] | None:
        value: Any = self.data
        for key in place:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, dict) else None

    def _compose(self, text: str) -> Node | None:
        try:
            with warnings.catch_warnings(action="ignore"):
                root: Node | None = self._yaml.compose(text)
                return root
        except MarkedYAMLError as error:
            lines = text.split("\n")
            line = min(error.problem_mark.line, len(lines) - 1)
            cause = ", ".join(filter(None, (error.context, error.problem)))
            if error.context_mark and error.context_mark.line != line:
                cause += f" (begun on line {error.context_mark.line + 1})"
            if "\t" in lines[line]:
                cause = "the line has a tab. Use spaces"
            elif "\xa0" in "".join(lines[max(line - 1, 0) : line + 1]):
                cause = "this line or the one above has a no-break space. Type a plain one"
            raise SettingsError(f"{self.path}:{line + 1}: not valid YAML: {cause}.") from None
        except (YAMLError, RecursionError) as error:
            raise SettingsError(f"{self.path}: not valid YAML: {error}") from None

    def _value(self, node: Node, place: Place) -> Any:
        if len(place) > _MAX_DEPTH or len(self._lines) > _MAX_VALUES:
            raise Mistake(place[:1], "This is nested too deeply, or an alias repeats it too often.")
        if not str(node.tag).startswith(_TAG) or "python/" in str(node.tag):
            raise Mistake(place, f"The tag {node.tag} is not supported. Write a plain value.")
        if isinstance(node, ScalarNode):
            return self._scalar(node, place)
        if isinstance(node, SequenceNode):
            for index, item in enumerate(node.value):
                self._lines[*place, index] = item.start_mark.line + 1
            return [self._value(item, (*place, index)) for index, item in enumerate(node.value)]
        return self._entries(node, place)

    def _scalar(self, node: ScalarNode, place: Place) -> Any:
        if str(node.tag).removeprefix(_TAG) in ("null", "bool", "int", "float"):
            try:
                with warnings.catch_warnings(action="ignore"):
                    return self._yaml.constructor.construct_object(node)
            except (KeyError, ValueError):
                return node.value
        if any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in node.value):
            raise Mistake(place, "Text cannot hold a NUL or half of a surrogate pair.")
        return node.value

    def _entries(self, node: Node, place: Place) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key_node, value_node in node.value:
            if not isinstance(key_node, ScalarNode):
                raise Mistake(place, "A key must be plain text.")
            here = (*place, key_node.value)
            first, self._lines[here] = self._lines.get(here), key_node.start_mark.line + 1
            if key_node.value in entries:
                raise Mistake(here, f"This key is already given on line {first}. Keep one.")
            value = self._value(value_node, here)
            if key_node.tag != f"{_TAG}merge":
                entries[key_node.value] = value
                continue
            for base in value if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise Mistake(here, "Only keys and their values can be merged.")
                inherited = base | inherited
        return inherited | entries
