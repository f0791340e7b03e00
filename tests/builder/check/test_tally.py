"""int8 may change a tenth of a reply's labels, entities and the like, and int16 only near ties."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

from torchcdk.builder.check.tally import Limits, Tally
from torchcdk.reference.probes import Expected, Probe


def classes(index):
    chances = [0.49, 0.51] if index else [0.51, 0.49]
    ranked = (index, 1 - index)
    return [{"index": n, "label": str(n), "probability": chances[n]} for n in ranked]


def entities(index):
    return [{"label": str(index), "text": "a", "start": 0, "end": 1, "score": 0.5}]


def answer(index):
    return {"answer": "ab"[index], "start": index, "end": index + 1, "score": 0.5}


def detections(index):
    return [{"index": index, "label": str(index), "box": [0, 0, 9, 9], "score": 0.5}]


def mask(index):
    Image.fromarray(np.full((1, 1), index, np.uint8)).save(file := io.BytesIO(), "PNG")
    shares = [{"index": index, "label": str(index), "share": 1}]
    return {"mask": base64.b64encode(file.getvalue()).decode(), "classes": shares}


KINDS = {
    "labels": ("reference.distances:CLASSES", classes),
    "entities": ("tasks.token_classifier.distance:ENTITIES", entities),
    "answers": ("tasks.question_answerer.distance:ANSWER", answer),
    "detections": ("tasks.object_detector.distance:BOXES", detections),
    "mask pixels": ("tasks.image_segmenter.distance:MASK", mask),
}


def tallied(kind, replies):
    measure, make = KINDS[kind]
    expected = Expected(name="field", measure=f"torchcdk.{measure}", value=make(0))
    tally = Tally.of(expected, Limits(rounding=0.001, quantize="int8", tolerance=None), ())
    tally.add(Probe(label="", kind="ordinary", request=""), expected, make(0))
    for reply in replies:
        tally.add(Probe(label="", kind="ordinary", request=""), expected, reply)
    return tally


def passes(tally):
    return all(score.error <= score.limit for score in tally.scores())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("count", "allowed"), [(3, 1), (30, 3), (39, 3)])
def test_a_tenth_may_change_and_one_always(kind, count, allowed):
    make = KINDS[kind][1]
    for changed in (allowed, allowed + 1):
        tally = tallied(kind, [make(int(n < changed)) for n in range(count - 1)])
        assert passes(tally) == (changed == allowed)
        assert f"{changed} of {count} {kind} changed (limit {allowed})" in tally.figures()


@pytest.mark.parametrize("kind", KINDS)
def test_one_thing_to_count_shows_nothing(kind):
    assert tallied(kind, []).cannot_fail == (kind != "labels")
    assert not tallied(kind, [KINDS[kind][1](0)]).cannot_fail


def in_int16(measure, right, got, **limits):
    expected = Expected(name="field", measure=f"torchcdk.{measure}", value=right)
    tally = Tally.of(expected, Limits(0.001, "int16", limits.pop("tolerance", None), **limits), ())
    tally.add(Probe(label="", kind="ordinary", request=""), expected, got)
    return tally


def two_classes(first):
    ranked = sorted(enumerate([first, 1 - first]), key=lambda pair: -pair[1])
    return [{"index": n, "label": str(n), "probability": chance} for n, chance in ranked]


@pytest.mark.parametrize("kind", KINDS)
def test_int16_may_change_nothing(kind):
    measure, make = KINDS[kind]
    assert passes(in_int16(measure, make(0), make(0)))
    assert not passes(in_int16(measure, make(0), make(1)))


@pytest.mark.parametrize(
    ("measure", "right", "near", "far"),
    [
        ("CLASSES", two_classes(0.502), two_classes(0.498), two_classes(0.496)),
        ("EMBEDDING", [0.6, 0.8], [0.6009, 0.8], [0.6011, 0.8]),
        ("NUMBERS", [200, 1], [200, 1.9], [200, 2.1]),
    ],
)
def test_the_limits_of_int16(measure, right, near, far):
    measure = f"reference.distances:{measure}"
    assert passes(in_int16(measure, right, near))
    assert not passes(in_int16(measure, right, far))
    assert passes(in_int16(measure, right, far, tolerance=0.01))


def test_the_default_must_also_keep_its_limit_at_even_odds():
    sure = KINDS["labels"][0], two_classes(0.99), two_classes(0.989)
    assert passes(in_int16(*sure))
    assert in_int16(*sure).bad_portent is None
    assert in_int16(*sure, is_wary=True).bad_portent == pytest.approx(0.024, abs=1e-3)


def test_a_faint_detection_is_a_near_tie_but_a_bad_sign_for_the_default():
    def moved(score):
        right = {"sure": [[0, 0, 9, 9, score, 0]], "maybe": [], "chose_itself": False}
        got = [{"index": 0, "label": "0", "box": [0, 0, 9, 12], "score": score}]
        return KINDS["detections"][0], right | {"side": 100, "slack": 0.005}, got

    assert not passes(in_int16(*moved(0.011)))
    assert passes(in_int16(*moved(0.009)))
    assert in_int16(*moved(0.009), is_wary=True).bad_portent == pytest.approx(0.03)


def test_close_scores_do_not_excuse_a_detector_that_loses_its_boxes():
    rows = [[n, n, n + 9, n + 9, 0.4 - n / 200, 0] for n in range(60)]
    right = {"sure": rows, "maybe": [], "chose_itself": True, "side": 100, "slack": 0.005}
    got = [{"index": 0, "label": "0", "box": row[:4], "score": row[4]} for row in rows]
    assert passes(in_int16(KINDS["detections"][0], right, got))
    assert not passes(in_int16(KINDS["detections"][0], right, got[:1]))
    assert in_int16(KINDS["detections"][0], right, got[:50], is_wary=True).bad_portent


def test_a_model_that_is_sure_shows_its_error_in_the_unlikely_class():
    sure = KINDS["labels"][0], two_classes(1e-9), two_classes(2e-9)
    assert in_int16(*sure, is_wary=True).bad_portent == pytest.approx(np.log(2) / 4)
