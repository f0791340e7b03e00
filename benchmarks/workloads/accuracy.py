"""What int8 costs ResNet-18, on ImageNet photos that did not calibrate it."""

import base64
import os
from pathlib import Path
from statistics import fmean

from benchmarks import payloads
from benchmarks.bench import Bench
from benchmarks.race import Contender, started
from benchmarks.report import Goal, Scorecard, table
from benchmarks.workloads.photo import classifier

CALIBRATION_PHOTOS = 32


def best_classes(function: Contender, photos: list[Path]) -> list[int]:
    requests = (payloads.request(data=base64.b64encode(p.read_bytes()).decode()) for p in photos)
    with started(function) as running:
        return [running.call(request)[0]["classes"][0]["index"] for request in requests]


def accuracy(bench: Bench) -> Scorecard:
    folder = os.environ.get("BENCH_PHOTOS")
    if not folder:
        return Scorecard(["Not measured: BENCH_PHOTOS names no folder of photos."], measured=False)
    photos = sorted(Path(folder).resolve().glob("n*.JPEG"))  # in the order of their classes
    examples = photos[1 :: len(photos) // CALIBRATION_PHOTOS // 2 * 2][:CALIBRATION_PHOTOS]
    exact = classifier(bench, "onnxruntime", engine="onnxruntime")
    int8 = classifier(
        bench, "onnxruntime int8", engine="onnxruntime", quantize="int8", examples=examples
    )
    found = {each: best_classes(each, photos[::2]) for each in (exact, int8)}

    def share(one: list[int], other: list[int]) -> float:
        return 100 * fmean(a == b for a, b in zip(one, other, strict=True))

    right = {each: share(best, list(range(0, len(photos), 2))) for each, best in found.items()}
    rows = [(each.name, right[each], share(best, found[exact])) for each, best in found.items()]
    return Scorecard(
        [table(("function", "right, %", "as in float, %"), rows)],
        [
            Goal("labels that int8 changes, %", 100 - share(found[int8], found[exact]), 4),
            Goal("points of accuracy that it loses", right[exact] - right[int8], 1),
        ],
    )
