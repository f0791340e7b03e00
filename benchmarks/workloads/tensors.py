"""torchlambda's workloads: pixels sent as base64 or as a JSON list."""

import json
import os
import time
from statistics import median

import numpy as np

from benchmarks import payloads
from benchmarks.bench import Bench, rival
from benchmarks.race import Contender, pinned_cores, race_warm, started
from benchmarks.report import Goal, Scorecard, table


def tutorial(bench: Bench, input_type: str) -> Contender:
    keys = {
        "source": "resnet18.pt",
        "input": {
            "type": input_type,
            "shape": [1, 3, "width", "height"],
            "cast": "float",
            "divide": 255,
        },
        "normalize": {"means": [0.485, 0.456, 0.406], "stddevs": [0.229, 0.224, 0.225]},
        "return": {
            "result": {"name": "label", "type": "long", "operations": "argmax", "item": True}
        },
    }
    return bench.native("libtorch", bench.settings(**keys))


def torchlambda(bench: Bench) -> Scorecard:
    python = rival("torch", "torch_pixels", bench.models / "resnet18.pt")
    rows = []
    for form, input_type in (("base64", "base64"), ("list", "byte")):
        ours = tutorial(bench, input_type)
        for side in (128, 256, 512):
            payload = payloads.pixels(side, as_list=form == "list")
            warm = race_warm([python, ours], payload, bench.rounds(9))
            theirs, mine = warm[python].ms, warm[ours].ms
            rows.append((f"3x{side}x{side}, {form}", theirs, mine, mine / theirs))
    return Scorecard([table(("request", "Python + torch, ms", "torchcdk, ms", "ratio"), rows)])


def list_reader(bench: Bench, input_type: str) -> Contender:
    keys = {
        "source": "mean.pt",
        "engine": "onnxruntime",
        "input": {"type": input_type, "shape": [-1]},
        "return": {"output": {"type": "float", "item": True}},
    }
    return bench.native("onnxruntime", bench.settings(**keys))


def python_read_ms(payload: bytes, dtype: type[np.generic]) -> float:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, pinned_cores(1))
    start = time.perf_counter()
    np.array(json.loads(payload)["data"], dtype)
    took = time.perf_counter() - start
    os.sched_setaffinity(0, cores)
    return took * 1000


def lists(bench: Bench) -> Scorecard:
    rows, targets, rounds = [], [], bench.rounds(35)
    for input_type, dtype in (("byte", np.uint8), ("float", np.float32)):
        payload = payloads.numbers(3 * 224 * 224, whole=input_type == "byte")
        with started(list_reader(bench, input_type)) as function:
            python_times = []
            for _ in range(rounds):
                function.call(payload)
                python_times.append(python_read_ms(payload, dtype))
            mine = median(
                line["HandlerTime"] - line["InferenceTime"] for line in function.metrics()
            )
        theirs = median(python_times)
        rows.append((f"3x224x224 of `{input_type}`", theirs, mine))
        targets.append(Goal(f"reading a `{input_type}` list, over Python", mine / theirs, 0.25))
    headings = ("list", "`json.loads` + `numpy.array`, ms", "torchcdk, ms")
    return Scorecard([table(headings, rows)], targets)
