"""Whether time and memory grow faster than the job."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from statistics import median

from benchmarks import payloads
from benchmarks.bench import Bench
from benchmarks.race import Contender, started
from benchmarks.report import Goal, Scorecard, table
from benchmarks.workloads.photo import classifiers
from benchmarks.workloads.rows import csv_request, row_scorer
from benchmarks.workloads.tables import scorer
from benchmarks.workloads.tensors import list_reader
from benchmarks.workloads.text import distilbert

LINEAR = 15
"""Ten times, and half as much again for a job that no longer fits the CPU's caches."""
NOISE_MB = 1.0


def costs(
    function: Contender, least: bytes, jobs: Sequence[bytes], rounds: int
) -> list[tuple[float, float]]:
    """Each job's time outside the model, and the memory taken beyond that of a tiny request.

    Each has a process of its own, and they take turns.
    """
    with ExitStack() as stack:
        processes = [stack.enter_context(started(function)) for _ in jobs]
        for process in processes:
            process.call(least)
        idle = [process.peak_mb() for process in processes]
        for _ in range(rounds):
            for process, job in zip(processes, jobs, strict=True):
                process.call(job)
        return [
            (
                median(at["HandlerTime"] - at["InferenceTime"] for at in process.metrics()[1:]),
                process.peak_mb() - before,
            )
            for process, before in zip(processes, idle, strict=True)
        ]


def csv_event(count: int) -> bytes:
    body = "\n".join(",".join(map(str, row)) for row in payloads.rows(count))
    return payloads.request(
        version="2.0",
        rawPath="/",
        requestContext={"http": {"method": "POST", "path": "/"}},
        headers={"content-type": "text/csv"},
        body=body,
    )


def growth(bench: Bench) -> Scorecard:
    images, words = classifiers(bench).onnx, distilbert(bench)
    rows_scorer = scorer(bench, "onnxruntime")
    floats, whole = list_reader(bench, "float"), list_reader(bench, "byte")
    cases: list[tuple[str, Contender, int, Callable[[int], bytes]]] = [
        ("`byte` list, 0.6 MB", whole, 168_000, lambda n: payloads.numbers(n, whole=True)),
        ("`float` list, 0.6 MB", floats, 67_000, lambda n: payloads.numbers(n, whole=False)),
        ("CSV, 2,000 rows", floats, 2000, csv_event),
        ("batch, 2,000 rows", rows_scorer, 2000, payloads.batch),
        ("table with categories, 10,000 rows", row_scorer(bench), 10_000, csv_request),
        ("photo, 1.2 megapixels", images, 400, lambda n: payloads.photo(3000, n)),
        ("image 8 wide, 6,000 high", images, 6000, lambda n: payloads.photo(8, n)),
        ("image 6,000 wide, 8 high", images, 6000, lambda n: payloads.photo(n, 8)),
        ("one word, 500,000 letters", words, 500_000, lambda n: payloads.request(data="a" * n)),
        ("text, 500 kB", words, 3000, lambda n: payloads.request(data=payloads.REVIEW * n)),
    ]
    rows, time_ratios, memory_ratios = [], [], []
    for name, function, size, make in cases:
        jobs = [make(size), make(10 * size)]
        (ms, mb), (ten_ms, ten_mb) = costs(function, make(1), jobs, bench.rounds(35))
        rows.append((name, ms, ten_ms, mb, ten_mb))
        time_ratios.append(ten_ms / ms)
        memory_ratios.append(ten_mb / max(mb, NOISE_MB))
    targets = [
        Goal("worst growth of time, for ten times the job", max(time_ratios), LINEAR),
        Goal("worst growth of memory, for ten times the job", max(memory_ratios), LINEAR),
    ]
    return Scorecard(
        [table(("job", "ms", "ten times it, ms", "MB", "ten times it, MB"), rows)], targets
    )
