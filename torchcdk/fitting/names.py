"""Compares the names of inputs with those of a model's arguments."""

import re
from difflib import SequenceMatcher

_ALIKE = 0.8


def plain(name: str) -> str:
    """TorchScript numbers its values (`x.1`), and torch.export lowers their case."""
    return re.sub(r"\W", "_", _unnumbered(name)).lower()


def likeness(one: str, other: str) -> float:
    """1 for the same name, less for a plural, a slip or a further word, and otherwise 0."""
    first, second = _words(one), _words(other)
    ratio = SequenceMatcher(None, "".join(first), "".join(second)).ratio()
    shorter, longer = sorted((first, second), key=len)
    is_within = len("".join(shorter)) > 2 and set(shorter) <= set(longer)
    return ratio if ratio >= _ALIKE else _ALIKE * is_within


def _unnumbered(name: str) -> str:
    return re.sub(r"\.\d+$", "", name)


def _words(name: str) -> list[str]:
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", _unnumbered(name))
    return re.findall(r"[^\W_]+", parted.lower())
