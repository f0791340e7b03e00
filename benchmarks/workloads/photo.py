"""ResNet-18, photo in and labels out, on every engine."""

import json
from typing import NamedTuple

from benchmarks import payloads
from benchmarks.bench import LABELS, Bench, on_onnxruntime, rival, shipped_model
from benchmarks.race import Contender, pinned_cores, race_cold, race_warm
from benchmarks.report import Goal, Scorecard, race_table, table
from benchmarks.scaling import scaling

INT8_TOLERANCE = 0.2


class Classifiers(NamedTuple):
    python_torch: Contender
    libtorch: Contender
    python_onnx: Contender
    onnx: Contender


def classifier(
    bench: Bench,
    quantize: str | None = None,
    name: str = "",
    agreement: float = 0.005,
    **keys: object,
) -> Contender:
    """On ONNX Runtime unless `keys` say otherwise, and by default in its default precision."""
    keys = {"engine": "onnxruntime", "quantize": quantize, "labels": LABELS, **keys}
    path = bench.settings(handler="image_classifier", source="resnet18.pt", **keys)
    return bench.native(name or on_onnxruntime(quantize or "int16"), path, tolerance=agreement)


def classifiers(bench: Bench) -> Classifiers:
    return Classifiers(
        python_torch=rival("torch", "torch_photo", bench.models / "resnet18.pt"),
        libtorch=classifier(bench, name="libtorch", engine="libtorch"),
        python_onnx=rival("onnxruntime", "onnx_photo", bench.models / "resnet18.onnx"),
        onnx=classifier(bench),
    )


def photo(bench: Bench) -> Scorecard:
    python_torch, libtorch, python_onnx, onnx = classifiers(bench)
    exact, int8 = classifier(bench, "none"), classifier(bench, "int8", agreement=INT8_TOLERANCE)
    optimised = bench.models / "resnet18-optimised.onnx"
    contenders = [
        python_torch,
        rival("torch, on our frozen model", "torch_photo", shipped_model(libtorch)),
        libtorch,
        python_onnx,
        rival("onnxruntime, pre-optimised", "onnx_photo", optimised, OPTIMISED_FORMAT="ONNX"),
        exact,
        onnx,
        int8,
    ]
    payload = payloads.photo(720, 720)
    warm = race_warm(contenders, payload, bench.rounds(98))
    cold = race_cold(contenders, payload, bench.rounds(15))
    targets = [
        Goal("libtorch cold, over Python + torch", cold[libtorch] / cold[python_torch], 0.5),
        Goal("libtorch warm, over the same", warm[libtorch].ms / warm[python_torch].ms, 0.9),
        Goal("int16 cold, over Python + onnxruntime", cold[onnx] / cold[python_onnx], 0.17),
        Goal("int16 warm, over the same", warm[onnx].ms / warm[python_onnx].ms, 0.65),
        Goal("float cold, over the same", cold[exact] / cold[python_onnx], 0.2),
        Goal("float warm, over the same", warm[exact].ms / warm[python_onnx].ms, 0.93),
        Goal("int8 cold, over the same", cold[int8] / cold[python_onnx], 0.15),
        Goal("int8 warm, over the same", warm[int8].ms / warm[python_onnx].ms, 0.55),
        Goal("int16, MB to fetch", onnx.fetched_mb or 0, 42),
        Goal("int16 peak memory, MB", warm[onnx].peak_mb, 110),
    ]
    chart = {
        each.name: (cold[each], warm[each].ms, warm[each].peak_mb)
        for each in (python_torch, libtorch, python_onnx, exact, onnx)
    }
    return Scorecard([race_table(cold, warm)], targets, chart)


def large_photo(bench: Bench) -> Scorecard:
    usual = classifiers(bench)
    draft = classifier(bench, None, "onnxruntime int16, with `draft`", 0.2, input={"draft": True})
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
    return Scorecard([race_table(cold, warm, cores=2)])


def evicted(bench: Bench) -> Scorecard:
    payload = payloads.photo(720, 720)
    cold = race_cold(classifiers(bench), payload, bench.rounds(5), evicted=True)
    return Scorecard(
        [table(("function", "cold, ms"), [(each.name, ms) for each, ms in cold.items()])]
    )
