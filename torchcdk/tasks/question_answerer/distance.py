from collections.abc import Sequence
from typing import Any

from torchcdk.reference.distances import Distance, Measure

_PLACE = ("answer", "start", "end")


def _answer(expected: Any, got: Any, _labels: Sequence[str]) -> Distance:
    """`expected` is a reply, or else a list of the best answers. A near tie may go either way."""
    best = expected if isinstance(expected, list) else [expected]
    same = [one for one in best if all(one[key] == got[key] for key in _PLACE)]
    worst = abs(got["score"] - best[0]["score"])
    worst = max(worst, abs(got["score"] - same[0]["score"])) if same else 1
    agrees = bool(same) and same[0] is best[0]
    return Distance(worst=worst, typical=worst, count=1, changed=int(not agrees))


ANSWER = Measure(_answer, int8_limit=None, counts="answers")
