"""Checks the C++ with the builder's pinned toolchain: `python -m tools.cpp test|tidy|fuzz`."""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from torchcdk.bundling import BuilderOptions
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.bundling.toolchain.routes import host_runs_functions
from torchcdk.pins import PYTHON_VERSION
from torchcdk.target import TARGET

ROOT = Path(__file__).parents[1]
SOURCES = ROOT / "lambda_src"
CLANG = ROOT / ".tools" / "clang"
SANITIZE = "-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
CORES = os.cpu_count() or 1


@cache
def prefix() -> Path:
    return Path(Builder(BuilderOptions(bundling="local")).prefix)


def clang_flags() -> list[str]:
    """Points clang at the toolchain's own C and C++ libraries."""
    [gcc] = (prefix() / "lib" / "gcc" / TARGET.triple).glob("*.*")
    return [
        f"--target={TARGET.triple}",
        f"--sysroot={prefix() / TARGET.triple}/sysroot",
        f"--gcc-install-dir={gcc}",
    ]


def run(*command: str | Path) -> None:
    path = f"{prefix() / 'bin'}:{os.environ['PATH']}"
    subprocess.run(command, check=True, env={**os.environ, "PATH": path})


def configure(name: str, flags: str = "", compiler: Path | None = None) -> Path:
    folder = ROOT / ".work" / f"cpp-{name}"
    run(
        *("cmake", "-GNinja", "--log-level=WARNING", "-S", SOURCES, "-B", folder),
        f"-DCMAKE_C_COMPILER={prefix()}/bin/{TARGET.triple}-gcc",
        f"-DCMAKE_CXX_COMPILER={compiler or f'{prefix()}/bin/{TARGET.triple}-g++'}",
        f"-DCMAKE_CXX_FLAGS={flags}",
        f"-DCMAKE_PREFIX_PATH={prefix()}",
        f"-DCMAKE_BUILD_RPATH={prefix()}/lib",
        f"-DTORCHCDK_TORCH_DIR={prefix()}/lib/python{PYTHON_VERSION}/site-packages/torch",
        "-DTORCHCDK_TESTS=ON",
    )
    return folder


def test() -> None:
    folder = configure("test", f"-g1 {SANITIZE}")
    run("ninja", "-C", folder, f"-j{CORES}", "unit_tests")
    run(folder / "bin" / "unit_tests")


def tidy() -> None:
    folder = configure("tidy")
    files = sorted(
        {entry["file"] for entry in json.loads((folder / "compile_commands.json").read_text())}
    )
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", f"-p={folder}"]
    command += [f"--extra-arg={flag}" for flag in clang_flags()]
    with ThreadPoolExecutor(CORES) as pool:
        for done in [pool.submit(run, *command, file) for file in files]:
            done.result()


def fuzz(seconds: int) -> None:
    flags = " ".join([*clang_flags(), "-O1 -g1 -fsanitize=fuzzer-no-link", SANITIZE])
    folder = configure("fuzz", flags, CLANG / "bin" / "clang++")
    run("ninja", "-C", folder, f"-j{CORES}", "fuzzers")

    def run_fuzzer(seeds: Path) -> None:
        (corpus := folder / "corpus" / seeds.name).mkdir(parents=True, exist_ok=True)
        limits = [
            f"-max_total_time={seconds}",
            "-timeout=20",
            "-verbosity=0",
            "-print_funcs=0",
            "-close_fd_mask=1",
            "-print_final_stats=1",
        ]
        findings = f"-artifact_prefix={folder}/{seeds.name}-"
        run(folder / "bin" / f"{seeds.name}_fuzzer", *limits, findings, corpus, seeds)

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(run_fuzzer, sorted((SOURCES / "fuzz" / "seeds").iterdir())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["test", "tidy", "fuzz"])
    parser.add_argument("--seconds", type=int, default=30, help="for each fuzzer")
    options = parser.parse_args()
    if not host_runs_functions():
        print(f"Skipped: the C++ checks need {TARGET.title} Linux.", file=sys.stderr)
        sys.exit(1 if os.environ.get("CI") else 0)
    try:
        if options.check == "test":
            test()
        elif options.check == "tidy":
            tidy()
        else:
            fuzz(options.seconds)
    except subprocess.CalledProcessError as error:
        sys.exit(f"{Path(error.cmd[0]).name} failed.")


if __name__ == "__main__":
    main()
