"""What a user waits for after changing the settings."""

import random
import subprocess
import sys
import time
import uuid
from pathlib import Path
from statistics import median

from benchmarks import payloads
from benchmarks.bench import ROOT, Bench, package_of
from benchmarks.report import Goal, Scorecard, table


def change(bench: Bench) -> Scorecard:
    first, _ = _new_shape(bench)
    programs = {package_of(first).function.parts[:-1]}
    changed, unchanged = [], []
    for _ in range(bench.rounds(3)):
        settings, request = _new_shape(bench)
        changed.append(_invoke_seconds(settings, request))
        unchanged.append(_invoke_seconds(settings, request))
        programs.add(package_of(settings).function.parts[:-1])
    rows = [("unchanged", median(unchanged)), ("a changed shape", median(changed))]
    return Scorecard(
        [table(("settings", "to the answer, s"), rows)],
        [Goal("compiles after a changed shape", len(programs) - 1, 0)],
    )


def _new_shape(bench: Bench) -> tuple[Path, Path]:
    """Settings that no earlier run has left in the cache, and a request for them."""
    count = random.randrange(2, 1000)
    keys = {
        "name": uuid.uuid4().hex,
        "source": "table.pt",
        "engine": "onnxruntime",
        "input": {"type": "float", "shape": [count, payloads.TABLE_COLUMNS]},
        "return": {"output": {"type": "float"}},
    }
    settings = bench.settings(**keys)
    request = settings.with_suffix(".json")
    request.write_bytes(payloads.request(data=payloads.rows(count)))
    return settings, request


def _invoke_seconds(settings: Path, request: Path) -> float:
    command = [sys.executable, "-m", "torchcdk", "invoke", "--bundling=local"]
    start = time.perf_counter()
    subprocess.run([*command, settings, request], cwd=ROOT, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start
