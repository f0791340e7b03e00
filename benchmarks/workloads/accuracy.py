"""What int16 and int8 cost, beside the same function in float."""

import base64
import os
from pathlib import Path

import numpy as np

from benchmarks import payloads
from benchmarks.bench import Bench
from benchmarks.race import Contender, started
from benchmarks.report import Goal, Scorecard, table
from benchmarks.workloads.photo import classifier
from benchmarks.workloads.text import distilbert

PRECISIONS = ("none", "int16", "int8")


def answers(function: Contender, requests: list[bytes]) -> list[dict[int, float]]:
    """Each reply's classes with their probabilities, the best first."""
    with started(function) as running:
        replies = (running.call(request)[0]["classes"] for request in requests)
        return [{one["index"]: one["probability"] for one in reply} for reply in replies]


def best(found: list[dict[int, float]]) -> np.ndarray:
    return np.array([next(iter(classes)) for classes in found])


def worst_error(found: list[dict[int, float]], right: list[dict[int, float]]) -> float:
    pairs = zip(found, right, strict=True)
    return max(abs(one[n] - other[n]) for one, other in pairs for n in one.keys() & other.keys())


def accuracy(bench: Bench) -> Scorecard:
    folder = os.environ.get("BENCH_PHOTOS")
    if not folder:
        return Scorecard(["Not measured: BENCH_PHOTOS names no folder of photos."], measured=False)
    photos = sorted(Path(folder).resolve().glob("n*.JPEG"))[::2]  # in the order of their classes
    requests = [payloads.request(data=base64.b64encode(p.read_bytes()).decode()) for p in photos]
    texts = [payloads.request(data=text) for text in payloads.neutral_texts()]
    found = {
        "ResNet-18": {each: answers(classifier(bench, each), requests) for each in PRECISIONS},
        "DistilBERT": {each: answers(distilbert(bench, each), texts) for each in PRECISIONS},
    }
    errors = {
        (model, each): worst_error(by[each], by["none"])
        for model, by in found.items()
        for each in PRECISIONS[1:]
    }
    same = {
        (model, each): 100 * float(np.mean(best(found[model][each]) == best(found[model]["none"])))
        for model, each in errors
    }
    classes = np.arange(len(photos)) * 2
    right = {each: 100 * np.mean(best(one) == classes) for each, one in found["ResNet-18"].items()}
    rows = [(", ".join(key), error, same[key]) for key, error in errors.items()]
    return Scorecard(
        [table(("model", "worst error in a probability", "labels as in float, %"), rows)],
        [
            *(
                Goal(f"{model}'s worst error in int16", errors[model, "int16"], 0.005)
                for model in found
            ),
            Goal("ResNet-18's labels that int8 changes, %", 100 - same["ResNet-18", "int8"], 4),
            Goal("points of accuracy that it loses", right["none"] - right["int8"], 1),
        ],
    )
