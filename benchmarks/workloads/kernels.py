"""The kernels alone, on the shapes that the models here have."""

import subprocess
from pathlib import Path

from benchmarks.bench import ROOT, Bench
from benchmarks.race import pinned_cores
from benchmarks.report import Scorecard, table
from torchcdk.bundling import BuilderOptions
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.target import TARGET


def kernels(bench: Bench) -> Scorecard:
    prefix = Path(Builder(BuilderOptions(bundling="local")).prefix)
    sources = (ROOT / "benchmarks/kernel_speed.cpp", ROOT / "lambda_src/kernels/avx2.cpp")
    flags = (
        "-std=c++20",
        "-O3",
        "-ffp-contract=off",
        "-fno-math-errno",
        "-Wno-psabi",
        "-static-libstdc++",
    )
    program = bench.models / "kernel_speed"
    compiler = prefix / "bin" / f"{TARGET.triple}-g++"
    subprocess.run([compiler, *flags, f"-I{ROOT}/lambda_src", *sources, "-o", program], check=True)
    command = ["taskset", "--cpu-list", str(pinned_cores(1)[0]), str(program)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    rates = {name: float(rate) for name, rate in (line.split("\t") for line in lines)}
    peak = next(iter(rates.values()))
    rows = [(name, rate, 100 * rate / peak) for name, rate in rates.items()]
    return Scorecard([table(("work", "billion products a second", "of the peak, %"), rows)])
