"""int8 may change a tenth of a reply's labels, entities, answers, detections or pixels."""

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


def tallied(kind, replies, of="ordinary", is_example=False):
    measure, make = KINDS[kind]
    expected = Expected(name="field", measure=f"torchcdk.{measure}", value=make(0))
    tally = Tally.of(expected, Limits(rounding=0.001, quantized=True, tolerance=None), ())
    tally.add(Probe(label="", kind="ordinary", request=""), expected, make(0))
    for reply in replies:
        tally.add(Probe(label="", kind=of, is_example=is_example, request=""), expected, reply)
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
def test_what_calibrated_judges_only_the_shape(kind):
    assert passes(tallied(kind, [KINDS[kind][1](1)] * 5, of="calibration"))
    assert not passes(tallied(kind, [7], of="calibration"))


@pytest.mark.parametrize("kind", KINDS)
def test_but_the_users_own_examples_can_fail_it(kind):
    tally = tallied(kind, [KINDS[kind][1](1)] * 5, of="calibration", is_example=True)
    assert not passes(tally)
    assert "5 of 5 in the examples that calibrated it" in tally.figures()
    assert tally.worst_probe().is_example


@pytest.mark.parametrize("kind", KINDS)
def test_one_thing_to_count_shows_nothing(kind):
    assert tallied(kind, []).cannot_fail == (kind != "labels")
    assert not tallied(kind, [KINDS[kind][1](0)]).cannot_fail
