from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from torchcdk.reference.distances import UNLIKE, Distance, Measure, label_of

_NEAR_TIE = 0.001
_SAME_OBJECT = 0.5


def leeway(scores: Any, slack: float) -> Any:
    """How far each score may move: by a share of its own size in float, and by int16's `slack`."""
    return (_NEAR_TIE * abs(scores)).clip(min=slack)


def overlaps(box: Any, others: Any) -> Any:
    """Intersection over union, for arrays or tensors of corners."""
    sides = others[:, 2:].clip(max=box[2:]) - others[:, :2].clip(min=box[:2])
    shared = sides.clip(min=0).prod(1)
    areas = (others[:, 2:] - others[:, :2]).prod(1) + (box[2:] - box[:2]).prod()
    return shared / (areas - shared)


def _table(detections: Any) -> np.ndarray:
    return np.array([[*one["box"], one["score"], one["index"]] for one in detections]).reshape(
        -1, 6
    )


def _gaps(rows: np.ndarray, among: np.ndarray, side: float) -> np.ndarray:
    """From each row to the nearest of its class, in its score and as a share of the photo."""
    scale = np.array([side, side, side, side, 1])
    gaps = (np.abs(among[among[:, 5] == row[5], :5] - row[:5]) / scale for row in rows)
    return np.array([gap.max(1).min(initial=1) for gap in gaps])


def _ties(scores: np.ndarray, among: np.ndarray, slack: float) -> np.ndarray:
    """For each score, how many of `among` are as good as equal to it."""
    return np.asarray((np.abs(scores[:, None] - among) <= leeway(among, 2 * slack)).sum(1))


def _unexcused(
    right: np.ndarray, found: np.ndarray, missing: np.ndarray, extra: np.ndarray, slack: float
) -> tuple[np.ndarray, np.ndarray]:
    """The boxes that lost a near tie inside the model cannot be seen, so each missing box that had
    one excuses an extra. `right` and `found` are the scores."""
    if len(right) and (_ties(right, right, 0) > 1).all():
        # As on a blank picture, where even the number of boxes hangs on the ties.
        shares_a_tie = _ties(found, right, slack) > 0
        return missing[:0] if shares_a_tie.any() else missing, extra[~shares_a_tie]
    lost = (missing > max(_NEAR_TIE, slack)) & (_ties(right, right, slack) > 1)
    if lost.sum() * 2 > len(right):
        return missing, extra
    return missing[~lost], np.sort(extra)[: max(len(extra) - lost.sum(), 0)]


def _boxes(expected: Any, got: Any, labels: Sequence[str]) -> Distance:
    """`expected` is a reply, or else the rows that are `sure`, and those that `maybe` join them."""
    is_ordered = all(one["score"] >= after["score"] for one, after in pairwise(got))
    if not is_ordered or any(one["label"] != label_of(one["index"], labels) for one in got):
        return UNLIKE
    found = _table(got)
    if not isinstance(expected, dict):
        table = _table(expected)
        side = table[:, :4].max(initial=1)
        expected = {"sure": table, "maybe": [], "chose_itself": True, "side": side}
    right, maybe = (np.array(expected[key]).reshape(-1, 6) for key in ("sure", "maybe"))

    missing = _gaps(right, found, expected["side"])
    extra = _gaps(found, np.concatenate([right, maybe]), expected["side"])

    def farthest(slack: float) -> float:
        # A score that is as good as 0 is in a near tie with the lowest threshold.
        ours, theirs = (np.abs(rows[:, 4]) >= 2 * slack for rows in (found, right))
        gaps = missing[theirs], extra[ours]
        if expected["chose_itself"]:
            gaps = _unexcused(right[theirs, 4], found[ours, 4], *gaps, slack)
        return float(np.concatenate(gaps).max(initial=0))

    worst, portent = farthest(expected.get("slack", 0)), farthest(0)
    with np.errstate(invalid="ignore"):
        same = sum(
            (overlaps(row[:4], found[found[:, 5] == row[5], :4]) > _SAME_OBJECT).any()
            for row in right
        )
    count = max(len(right), len(found))
    return Distance(
        worst=worst, typical=worst, count=count, changed=count - int(same), portent=portent
    )


BOXES = Measure(
    _boxes,
    int8_limit=None,
    counts="detections",
    portent="its faint or nearly tied detections are off by",
)
