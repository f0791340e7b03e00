"""A model so small that the runtime's own overhead shows."""

from statistics import median

from benchmarks import payloads
from benchmarks.bench import Bench, rival
from benchmarks.race import Contender, UnfairRaceError, agree, race_cold, race_warm, started
from benchmarks.report import Goal, Scorecard, race_table, table

ENGINES = ("libtorch", "onnxruntime")
BATCH_ROWS = 256


def scorer(bench: Bench, engine: str) -> Contender:
    keys = {
        "source": "table.pt",
        "engine": engine,
        "input": {"type": "float", "shape": [1, payloads.TABLE_COLUMNS]},
        "return": {"output": {"type": "float"}},
    }
    return bench.native(engine, bench.settings(**keys))


def one_row(bench: Bench) -> Scorecard:
    python = rival("onnxruntime", "onnx_table", bench.models / "table.onnx")
    contenders = [python, *(scorer(bench, engine) for engine in ENGINES)]
    payload = payloads.request(data=payloads.rows(1)[0])
    warm = race_warm(contenders, payload, bench.rounds(700))
    return Scorecard([race_table(race_cold(contenders, payload, bench.rounds(7)), warm)])


def batch(bench: Bench) -> Scorecard:
    singles = [payloads.request(data=row) for row in payloads.rows(BATCH_ROWS)]
    together = payloads.batch(BATCH_ROWS)
    rows, targets = [], []
    for engine in ENGINES:
        apart_times, batch_times = [], []
        with started(scorer(bench, engine)) as function:
            function.call(together)
            for _ in range(bench.rounds(9)):
                replies, times = zip(*map(function.call, singles), strict=True)
                reply, took = function.call(together)
                if not agree({"predictions": list(replies)}, reply, 1e-5):
                    raise UnfairRaceError(
                        f"{function.name} answers a batch otherwise than its rows."
                    )
                apart_times.append(sum(times))
                batch_times.append(took)
        apart, as_one = median(apart_times), median(batch_times)
        rows.append((function.name, apart, as_one))
        targets.append(Goal(f"{engine} batch, over single calls", as_one / apart, 0.1))
    headings = ("function", f"{BATCH_ROWS} calls, ms", "one batch, ms")
    return Scorecard([table(headings, rows)], targets)
