"""Reads a NAME-symbol.json, as any release of MXNet wrote it."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torchcdk.errors import BuildError

# They steer training, memory or the choice of a GPU's kernel, and never a result.
_HINTS = re.compile(
    r"__.*__|(.*_)?(lr_mult|wd_mult|ctx_group|force_mirroring|mirror_stage)"
    r"|workspace|cudnn_tune|cudnn_off"
)
_FLAGS = {"true": True, "1": True, "false": False, "0": False}


class Unsupported(Exception):
    """Its message names what the translation lacks."""


@dataclass(eq=False)
class Node:
    """Its attributes are read through methods, so that one that nothing read can be refused."""

    op: str
    name: str
    inputs: list["Output"]
    attributes: dict[str, str]
    _read: set[str] = field(default_factory=set)

    @property
    def is_variable(self) -> bool:
        return self.op == "null"

    def text(self, key: str, default: str) -> str:
        self._read.add(key)
        value = self.attributes.get(key, "None")
        return default if value == "None" else value

    def choice(self, key: str, default: str, allowed: Collection[str]) -> str:
        if (value := self.text(key, default)) not in allowed:
            raise self.refusal(key)
        return value

    def flag(self, key: str, default: bool) -> bool:
        if (value := self.text(key, str(default)).lower()) not in _FLAGS:
            raise self.refusal(key)
        return _FLAGS[value]

    def number(self, key: str, default: float | None = None) -> float:
        try:
            return float(self.text(key, str(default)))
        except ValueError:
            raise self.refusal(key) from None

    def integer(self, key: str, default: int | None = None) -> int:
        if not (value := self.number(key, default)).is_integer():
            raise self.refusal(key)
        return int(value)

    def sizes(self, key: str) -> list[int]:
        """Empty if not given. Python 2 wrote `(3L, 3L)`."""
        if not re.fullmatch(r"[(\[]?[\d\sL,]*[)\]]?", value := self.text(key, "")):
            raise self.refusal(key)
        return [int(size) for size in re.findall(r"\d+", value)]

    def ignore(self, *keys: str) -> None:
        self._read.update(keys)

    def unread(self) -> list[str]:
        return [k for k in self.attributes if k not in self._read and not _HINTS.fullmatch(k)]

    def refusal(self, *keys: str) -> Unsupported:
        values = (f"{key}={self.attributes.get(key)}" for key in keys)
        return Unsupported(f"{self.op} with {', '.join(values)}")


Output = tuple[Node, int]
"""A node, and which of its outputs."""


def read_symbol(path: Path) -> tuple[list[Node], list[Output]]:
    """The nodes, each after its inputs, and the graph's outputs."""
    nodes: list[Node] = []

    def outputs(entries: list[list[int]]) -> list[Output]:
        if any(entry[0] < 0 for entry in entries):
            raise IndexError("a negative index")
        return [(nodes[entry[0]], entry[1]) for entry in entries]

    try:
        graph = json.loads(path.read_bytes())
        for node in graph["nodes"]:
            inputs = outputs(node["inputs"])
            nodes.append(Node(str(node["op"]), str(node["name"]), inputs, _attributes(node)))
        if heads := outputs(graph["heads"]):
            return nodes, heads
        raise ValueError("it has no outputs")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise BuildError(
            f"{path.name} cannot be read as an MXNet symbol ({type(error).__name__}: {error}). "
            "Copy or save it again."
        ) from None


def _attributes(node: dict[str, Any]) -> dict[str, str]:
    sections = (node.get(key) or {} for key in ("param", "attr", "attrs"))
    return {key: str(value).strip() for section in sections for key, value in section.items()}
