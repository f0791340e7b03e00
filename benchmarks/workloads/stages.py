"""Where the time goes, on both engines."""

import json
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

from PIL import Image

from benchmarks import payloads
from benchmarks.bench import ROOT, Bench
from benchmarks.race import Contender, started
from benchmarks.report import Goal, Scorecard, table
from benchmarks.workloads.photo import classifiers


def start_stages(function: Contender, payload: bytes) -> dict[str, float]:
    """Starts twice on one temporary folder, so that only the first start unpacks."""
    times = []
    with tempfile.TemporaryDirectory() as temp:
        for _ in range(2):
            with started(function, temp=Path(temp)) as running:
                running.call(payload)
                total = running.cold_ms()
                unpacks = running.temp_mb() > 0
                (line,) = running.metrics()
            times.append(total - line["InitTime"] - line["HandlerTime"])
    return {
        "start: unpack": times[0] - times[1] if unpacks else 0,
        "start: load the libraries": times[1],
        "start: check and load the model": line["InitTime"],
        "start: first request": line["HandlerTime"],
    }


def stage_probe(bench: Bench) -> Contender:
    """These are the same code on both engines, and one handler times them apart."""
    settings = bench.settings(
        handler="image_classifier", source="resnet18.pt", engine="onnxruntime"
    )
    return bench.native("probe", settings, handler=ROOT / "benchmarks" / "stage_probe")


def input_stages(bench: Bench, payload: bytes) -> dict[str, float]:
    with started(stage_probe(bench)) as running:
        return medians([running.call(payload)[0] for _ in range(bench.rounds(21))], "warm: ")


def model_stages(function: Contender, payload: bytes, rounds: int) -> dict[str, float]:
    with started(function) as running:
        totals = [running.call(payload)[1] for _ in range(1 + rounds)]
        lines = running.metrics()
    samples = [
        {
            "forward": line["InferenceTime"],
            "top classes and reply": line["PostprocessTime"],
            "Runtime API, both sides": total - line["HandlerTime"],
        }
        for total, line in zip(totals[1:], lines[1:], strict=True)
    ]
    return medians(samples, "warm: ")


def medians(samples: list[dict[str, float]], prefix: str = "") -> dict[str, float]:
    return {prefix + name: median(sample[name] for sample in samples) for name in samples[0]}


def stages(bench: Bench) -> Scorecard:
    functions, payload = classifiers(bench), payloads.photo(720, 720)
    inputs = input_stages(bench, payload)
    libtorch, onnx = (
        medians([start_stages(function, payload) for _ in range(bench.rounds(7))])
        | inputs
        | model_stages(function, payload, bench.rounds(21))
        for function in (functions.libtorch, functions.onnx)
    )
    rows = [(name, libtorch[name], onnx[name]) for name in libtorch]
    return Scorecard([table(("stage", "libtorch, ms", "onnxruntime, ms"), rows)])


def bicubic(bench: Bench) -> Scorecard:
    payload = json.dumps(json.loads(payloads.photo(720, 720)) | {"bicubic": True}).encode()
    photo, turns = payloads.portrait().resize((720, 720)), []
    with started(stage_probe(bench)) as running:
        for _ in range(bench.rounds(49)):
            own, start = running.call(payload)[0]["bicubic"], perf_counter()
            photo.resize((224, 224), Image.Resampling.BICUBIC)
            turns.append({"Pillow": (perf_counter() - start) * 1000, "torchcdk": own})
    times = medians(turns)
    return Scorecard(
        [table(("bicubic, from 720 to 224 pixels a side", "ms"), times.items())],
        [Goal("over Pillow's", times["torchcdk"] / times["Pillow"], 0.5)],
    )
