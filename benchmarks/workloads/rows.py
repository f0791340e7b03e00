"""A CSV file of customers, with categories and gaps."""

import io
import json
import pickle
from statistics import median
from typing import Any

import numpy as np

from benchmarks import payloads
from benchmarks.bench import Bench, rival
from benchmarks.race import Contender, UnfairRaceError, agree, started
from benchmarks.report import Goal, Scorecard, table
from torchcdk import columns_from_sklearn

ROWS = 10_000
_NUMBERS = ("age", "income", "months", "spend", "tickets")
_KINDS = {"region": 8, "plan": 3, "channel": payloads.TABLE_COLUMNS - len(_NUMBERS) - 11}


def customers(count: int) -> Any:
    import pandas as pd

    draw = np.random.default_rng(0)
    columns: dict[str, Any] = {"id": [f"{n:06}" for n in range(count)]}
    for name in _NUMBERS:
        columns[name] = np.where(draw.random(count) < 0.05, np.nan, draw.gamma(4, 20, count))
    for name, kinds in _KINDS.items():
        columns[name] = draw.choice([f"{name}{n}" for n in range(kinds)], count)
    return pd.DataFrame(columns).round(2)


def csv_request(count: int, accept: str = "text/csv") -> bytes:
    return payloads.request(
        rawPath="/",
        requestContext={"http": {"method": "POST"}},
        headers={"content-type": "text/csv", "accept": accept},
        body=customers(count).to_csv(index=False),
    )


def row_scorer(bench: Bench) -> Contender:
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), list(_NUMBERS)),
        (OneHotEncoder(sparse_output=False), list(_KINDS)),
    ).fit(customers(1000))
    (bench.models / "steps.pickle").write_bytes(pickle.dumps(steps))
    settings = bench.settings(
        source="table.pt",
        handler="table_classifier",
        engine="onnxruntime",
        keep=["id"],
        input={"columns": columns_from_sklearn(steps)},
    )
    return bench.native("onnxruntime", settings)


def _parsed(body: str) -> Any:
    import pandas as pd

    if body.startswith("{"):
        return json.loads(body)
    return pd.read_csv(io.StringIO(body)).drop(columns="error").to_dict("records")


def rows(bench: Bench) -> Scorecard:
    ours, steps = row_scorer(bench), str(bench.models / "steps.pickle")
    python = rival("pandas", "onnx_rows", bench.models / "table-rows.onnx", STEPS=steps)
    lines, targets = [], []
    for reply, accept in (("JSON", "application/json"), ("CSV", "text/csv")):
        request = csv_request(ROWS, accept)
        with started(python) as first, started(ours) as second:
            expected, found = (_parsed(one.call(request)[0]["body"]) for one in (first, second))
            if not agree(expected, found, 1e-4):
                raise UnfairRaceError(f"{ours.name} answers otherwise than {python.name}.")
            turns = [
                (first.call(request)[1], second.call(request)[1]) for _ in range(bench.rounds(21))
            ]
            times = [median(own) for own in zip(*turns, strict=True)]
            lines += [
                (f"{one.name}, {reply} reply", ms, one.peak_mb())
                for one, ms in zip((first, second), times, strict=True)
            ]
        targets.append(Goal(f"{reply} reply, over Python's", times[1] / times[0], 0.5))
    return Scorecard([table(("function", "warm, ms", "peak, MB"), lines)], targets)
