"""Finds where a class's Python decides on its inputs' sizes, which a trace fixes for good."""

import linecache
import math
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from operator import attrgetter
from types import FrameType, SimpleNamespace
from typing import Any

from torchcdk.fitting.sizes import Sizes, around, implied_sizes, shape_at
from torchcdk.spec import Spec

Place = tuple[str, int]
"""A file, and a line in it."""

_MOST_NUMBERS = 8
_LONGEST = 10_000
_MOST_ELEMENTS = 1 << 20


def numbers_at(places: set[Place], run: Callable[[], object]) -> list[int]:
    """The integers that those lines name while `run` runs, such as 365 or `self.window`."""
    files, found = {file for file, _ in places}, set[int]()

    def hear(frame: FrameType, event: str, _: object) -> Any:
        place = (frame.f_code.co_filename, frame.f_lineno)
        if event == "line" and place in places:
            scope = SimpleNamespace(**(frame.f_globals | dict(frame.f_locals)))
            for word in re.findall(r"\w[\w.]*", linecache.getline(*place)):
                with suppress(Exception):  # a word may name nothing, or a property that raises
                    value = int(word) if word[0].isdigit() else attrgetter(word)(scope)
                    found.update([value] if type(value) is int else [])
        return hear if place[0] in files else None

    before = sys.gettrace()
    sys.settrace(hear)
    try:
        run()
    finally:
        sys.settrace(before)
    return sorted(number for number in found if 1 < number < _LONGEST)[-_MOST_NUMBERS:]


def sizes_around(spec: Spec, base: Sizes, numbers: Sequence[int]) -> Iterator[Sizes]:
    """Those that a request may have, with one open size at one of the numbers, or beside it."""
    for name in sorted(base.keys() - implied_sizes(spec.inputs).keys()):
        for size in around(numbers):
            sizes = base | {name: size}
            counts = [(one, math.prod(shape_at(one, sizes))) for one in spec.inputs]
            if all(
                count <= (spec.most_tokens if one.encoding == "text" else _MOST_ELEMENTS)
                for one, count in counts
            ):
                yield sizes
