"""What an unchanged app pays for bundling."""

import json
import os
import resource
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.bench import ROOT, Bench
from benchmarks.report import Goal, Scorecard, table


def synth(bench: Bench) -> Scorecard:
    """The ResNet-18 app alone, since the CDK CLI would add the same time to both sides."""
    context = json.loads((ROOT / "cdk.json").read_bytes())["context"]
    sides = {"repeat": context, "bundling skipped": context | {"aws:cdk:bundling-stacks": []}}
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(1 + bench.rounds(7)):
        for number, (name, values) in enumerate(sides.items()):
            seconds[name].append(_cpu_seconds(values, bench.work / f"synth-{number}"))
    # The first round builds.
    medians = {name: statistics.median(times[1:]) for name, times in seconds.items()}
    ratio = medians["repeat"] / medians["bundling skipped"]
    return Scorecard(
        [table(("synth", "CPU, s"), medians.items())],
        [Goal("a repeat synth against one with bundling skipped", ratio, 1.5)],
    )


def _cpu_seconds(context: dict[str, object], output: Path) -> float:
    env = os.environ | {"CDK_CONTEXT_JSON": json.dumps(context), "CDK_OUTDIR": str(output)}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "app.py"], cwd=ROOT, env=env, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
