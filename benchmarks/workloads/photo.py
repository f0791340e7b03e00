"""ResNet-18, photo in and labels out, on every engine."""

import json
from typing import NamedTuple

from benchmarks import payloads
from benchmarks.bench import LABELS, Bench, rival, shipped_model
from benchmarks.race import Contender, pinned_cores, race_cold, race_warm
from benchmarks.report import Goal, Scorecard, race_table, table
from benchmarks.scaling import scaling

INT8_TOLERANCE = 0.5
"""Eight crops of one photo calibrate poorly. That costs accuracy, but does not change the time."""


class Classifiers(NamedTuple):
    python_torch: Contender
    libtorch: Contender
    python_onnx: Contender
    onnx: Contender


def classifier(bench: Bench, name: str, agreement: float = 0.005, **keys: object) -> Contender:
    path = bench.settings(handler="image_classifier", source="resnet18.pt", labels=LABELS, **keys)
    return bench.native(name, path, tolerance=agreement)


def classifiers(bench: Bench) -> Classifiers:
    return Classifiers(
        python_torch=rival("torch", "torch_photo", bench.models / "resnet18.pt"),
        libtorch=classifier(bench, "libtorch"),
        python_onnx=rival("onnxruntime", "onnx_photo", bench.models / "resnet18.onnx"),
        onnx=classifier(bench, "onnxruntime", engine="onnxruntime"),
    )


def photo(bench: Bench) -> Scorecard:
    python_torch, libtorch, python_onnx, onnx = classifiers(bench)
    int8 = classifier(
        bench,
        "onnxruntime int8",
        INT8_TOLERANCE,
        engine="onnxruntime",
        quantize="int8",
        examples=sorted(bench.models.glob("calibration-*.jpg")),
        tolerance=INT8_TOLERANCE,
    )
    optimised = bench.models / "resnet18-optimised.onnx"
    contenders = [
        python_torch,
        rival("torch, on our frozen model", "torch_photo", shipped_model(libtorch)),
        libtorch,
        python_onnx,
        rival("onnxruntime, pre-optimised", "onnx_photo", optimised, OPTIMISED_FORMAT="ONNX"),
        onnx,
        rival(
            "onnxruntime, on our int8 model",
            "onnx_photo",
            shipped_model(int8),
            tolerance=INT8_TOLERANCE,
            OPTIMISED_FORMAT="ORT",
        ),
        int8,
    ]
    payload = payloads.photo(720, 720)
    warm = race_warm(contenders, payload, bench.rounds(98))
    cold = race_cold(contenders, payload, bench.rounds(15))
    targets = [
        Goal("libtorch cold, over Python + torch", cold[libtorch] / cold[python_torch], 0.5),
        Goal("libtorch warm, over the same", warm[libtorch].ms / warm[python_torch].ms, 0.9),
        Goal("onnxruntime cold, over Python + onnxruntime", cold[onnx] / cold[python_onnx], 0.2),
        Goal("onnxruntime warm, over the same", warm[onnx].ms / warm[python_onnx].ms, 0.93),
        Goal("int8 cold, over the same in fp32", cold[int8] / cold[python_onnx], 0.15),
        Goal("int8 warm, over the same", warm[int8].ms / warm[python_onnx].ms, 0.55),
        Goal("onnxruntime, MB to fetch", onnx.fetched_mb or 0, 62),
        Goal("onnxruntime peak memory, MB", warm[onnx].peak_mb, 110),
    ]
    chart = {
        each.name: (cold[each], warm[each].ms, warm[each].peak_mb)
        for each in (python_torch, libtorch, python_onnx, onnx, int8)
    }
    return Scorecard([race_table(cold, warm)], targets, chart)


def large_photo(bench: Bench) -> Scorecard:
    usual = classifiers(bench)
    draft = classifier(
        bench, "onnxruntime, with `draft`", 0.2, engine="onnxruntime", input={"draft": True}
    )
    warm = race_warm([*usual, draft], payloads.photo(4000, 3000), bench.rounds(15))
    rows = [(each.name, result.ms, result.peak_mb) for each, result in warm.items()]
    ratio = warm[draft].ms / warm[usual.python_onnx].ms
    return Scorecard(
        [table(("function", "warm, ms", "peak, MB"), rows)],
        [Goal("with `draft`, over Python + onnxruntime", ratio, 0.35)],
    )


def batch(bench: Bench) -> Scorecard:
    photo = json.loads(payloads.photo(720, 720))
    return scaling(
        classifiers(bench).onnx, payloads.request(instances=[photo] * 16), bench.rounds(14)
    )


def two_cores(bench: Bench) -> Scorecard:
    if len(pinned_cores(2)) < 2:
        return Scorecard(["Not measured: this machine has one core."], measured=False)
    contenders, payload = classifiers(bench), payloads.photo(720, 720)
    # One at a time: a thread that spins on after its request would slow the next function.
    warm = {
        each: race_warm([each], payload, bench.rounds(35), cores=2)[each] for each in contenders
    }
    cold = race_cold(contenders, payload, bench.rounds(5), cores=2)
    return Scorecard([race_table(cold, warm)])


def evicted(bench: Bench) -> Scorecard:
    payload = payloads.photo(720, 720)
    cold = race_cold(classifiers(bench), payload, bench.rounds(5), evicted=True)
    return Scorecard(
        [table(("function", "cold, ms"), [(each.name, ms) for each, ms in cold.items()])]
    )
