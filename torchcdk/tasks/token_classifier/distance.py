from collections.abc import Sequence
from typing import Any

from torchcdk.reference.distances import Distance, Measure

_PLACE = ("label", "text", "start", "end")


def _entities(expected: Any, got: Any, _labels: Sequence[str]) -> Distance:
    """`expected` is a reply, or else `entities` with the `unsure` stretches, of near ties."""
    right = expected["entities"] if isinstance(expected, dict) else expected
    unsure = expected["unsure"] if isinstance(expected, dict) else []

    def settled(entities: Any) -> dict[tuple[Any, ...], float]:
        return {
            tuple(one[key] for key in _PLACE): one["score"]
            for one in entities
            if not any(one["start"] <= end and start <= one["end"] for start, end in unsure)
        }

    wanted, found = settled(right), settled(got)
    shared, either = wanted.keys() & found.keys(), wanted.keys() | found.keys()
    worst = max((abs(wanted[key] - found[key]) for key in shared), default=0)
    worst = worst if shared == either else 1
    count = max(len(wanted), len(found))
    return Distance(worst=worst, typical=worst, count=count, changed=count - len(shared))


ENTITIES = Measure(_entities, int8_limit=None, counts="entities")
