"""Checks the C++ with clang and the builder's libraries: `python -m tools.cpp test|tidy|fuzz`."""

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
from torchcdk.cache.store import locked
from torchcdk.pins import PYTHON_VERSION
from torchcdk.target import TARGET

ROOT = Path(__file__).parents[1]
SOURCES = ROOT / "lambda_src"
WORK = ROOT / ".work"
PRELUDE = ROOT / "tools" / "prelude"
CLANG_VERSION = "21"
SANITIZE = "-g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
USED_RUNTIMES = ("asan", "ubsan", "fuzzer", "builtins")
CORES = os.cpu_count() or 1


@cache
def prefix() -> Path:
    return Path(Builder(BuilderOptions(bundling="local")).prefix)


def clang() -> Path:
    """It compiles sanitized code in half the time that GCC takes, and GCC has no libFuzzer."""
    folder = ROOT / ".tools" / f"clang-{CLANG_VERSION}"
    with locked("install-clang"):
        if not (folder / ".ready").exists():
            packages = (f"clang-{CLANG_VERSION}", f"compiler-rt{CLANG_VERSION}")
            subprocess.run([sys.executable, ROOT / "tools/conda.py", folder, *packages], check=True)
            for runtime in folder.glob("lib/clang/*/lib/linux/libclang_rt.*"):
                if not runtime.name.removeprefix("libclang_rt.").startswith(USED_RUNTIMES):
                    runtime.unlink()
            (folder / ".ready").touch()
    return folder / "bin" / f"clang++-{CLANG_VERSION}"


def clang_flags() -> list[str]:
    """Points clang at the toolchain's own C and C++ libraries, which it parses only once."""
    [gcc] = (prefix() / "lib" / "gcc" / TARGET.triple).glob("*.*")
    # clang-tidy cannot write a precompiled header, but like clang it makes a module by itself.
    return [
        f"--target={TARGET.triple}",
        f"--sysroot={prefix() / TARGET.triple}/sysroot",
        f"--gcc-install-dir={gcc}",
        "-fmodules",
        "-fno-implicit-module-maps",
        f"-fmodule-map-file={PRELUDE / 'module.modulemap'}",
        f"-fmodules-cache-path={WORK / 'cpp-modules'}",
        f"-include{PRELUDE / 'standard.h'}",
    ]


def run(*command: str | Path) -> None:
    path = f"{prefix() / 'bin'}:{os.environ['PATH']}"
    subprocess.run(command, check=True, env={**os.environ, "PATH": path})


def configure(name: str, flags: str) -> Path:
    folder = WORK / f"clang-{name}"
    run(
        *("cmake", "-GNinja", "--log-level=WARNING", "-S", SOURCES, "-B", folder),
        f"-DCMAKE_C_COMPILER={prefix()}/bin/{TARGET.triple}-gcc",
        f"-DCMAKE_CXX_COMPILER={clang()}",
        f"-DCMAKE_CXX_FLAGS={' '.join(clang_flags())} -std=gnu++20 {flags}",
        f"-DCMAKE_PREFIX_PATH={prefix()}",
        f"-DCMAKE_BUILD_RPATH={prefix()}/lib",
        f"-DTORCHCDK_TORCH_DIR={prefix()}/lib/python{PYTHON_VERSION}/site-packages/torch",
        "-DTORCHCDK_TESTS=ON",
    )
    return folder


def test() -> None:
    folder = configure("test", SANITIZE)
    run("ninja", "-C", folder, f"-j{CORES}", "--quiet", "unit_tests")
    run(folder / "bin" / "unit_tests")


def tidy() -> None:
    folder = configure("tidy", "")
    entries = json.loads((folder / "compile_commands.json").read_text())
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", f"-p={folder}"]
    with ThreadPoolExecutor(CORES) as pool:
        for done in [pool.submit(run, *command, entry["file"]) for entry in entries]:
            done.result()


def fuzz(seconds: int) -> None:
    folder = configure("fuzz", f"-O1 -fsanitize=fuzzer-no-link {SANITIZE}")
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
