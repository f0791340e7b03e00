from collections.abc import Sequence
from typing import Any

from torchcdk.reference.distances import UNLIKE, Distance, Measure


def _ranks(expected: Any, got: Any, _labels: Sequence[str]) -> Distance:
    """`expected` is a reply, or else `count` with every text's rank. Near ties may swap."""
    ranks = expected["ranks"] if isinstance(expected, dict) else expected
    scores = {one["index"]: one["score"] for one in ranks}
    listed = ranks[: expected["count"]] if isinstance(expected, dict) else ranks
    if len({one["index"] for one in got}) != len(listed):
        return UNLIKE
    errors = [
        max(
            abs(one["score"] - right) / max(abs(right), 1)
            for right in (at_rank["score"], scores.get(one["index"], at_rank["score"]))
        )
        for one, at_rank in zip(got, listed, strict=True)
    ]
    worst = max(errors, default=0)
    agrees = got[0]["index"] == listed[0]["index"] if len(scores) > 1 else None
    return Distance(worst=worst, typical=worst, agrees=agrees)


RANKS = Measure(_ranks)
