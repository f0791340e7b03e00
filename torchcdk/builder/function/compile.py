"""Compiles a function in one lasting CMake tree, so that only what changed is compiled again."""

import io
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from torchcdk.builder.job import SOURCE_SUFFIXES, FunctionJob
from torchcdk.builder.toolchain import PREFIX, binutil, run, work_folder
from torchcdk.errors import BuildError

_PROGRESS = re.compile(r"\[[1-9]\d*/\d+\]")
_NOISE = re.compile(rf"\[0/|ninja: |FAILED: |(: && )?{re.escape(str(PREFIX))}/bin/\S+(g\+\+|gcc) ")


def compile_function(
    job: FunctionJob, torch_dir: Path, libraries: list[str], out: Path
) -> dict[str, list[Path]]:
    """Writes `handler` to `out`, and with libtorch the `bootstrap` that starts it.

    Gives the licence files of others' sources that were compiled in.
    """
    programs = ["handler"]
    if {"torchcdk_libtorch", "torch_libraries"} & set(libraries):
        programs.append("bootstrap")
    with work_folder(f"cmake-{job.torch_dir.parent.name if job.torch_dir else 'pinned'}") as work:
        _mirror(job.library, work / "library")
        _mirror(job.sources, work / "function")
        if job.aws_lambda_sources and not (work / "aws-lambda-cpp").exists():
            _extract_aws_lambda(job.aws_lambda_sources, work / "aws-lambda-cpp")
        sources = sorted(
            file.relative_to(job.sources).as_posix()
            for file in job.sources.rglob("*")
            if file.suffix in SOURCE_SUFFIXES
        )
        variables = {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_C_COMPILER": binutil("gcc"),
            "CMAKE_CXX_COMPILER": binutil("g++"),
            "CMAKE_PREFIX_PATH": PREFIX,
            "TORCHCDK_TORCH_DIR": torch_dir,
            "TORCHCDK_AWS_LAMBDA_DIR": work / "aws-lambda-cpp" if job.aws_lambda_sources else "",
            "TORCHCDK_FUNCTION_DIR": work / "function",
            "TORCHCDK_FUNCTION_SOURCES": _cmake_list(sources),
            "TORCHCDK_FUNCTION_LIBRARIES": _cmake_list(libraries),
            "TORCHCDK_FUNCTION_FLAGS": _cmake_list(list(job.compiler_flags)),
        }
        definitions = [f"-D{name}={value}" for name, value in variables.items()]
        configure = ["cmake", "-GNinja", f"-S{work}/library", f"-B{work}/build", *definitions]
        try:
            run(*configure)
            _ninja(work, programs)
        except _DamagedTree:
            shutil.rmtree(work / "build")
            run(*configure)
            _ninja(work, programs)
        for program in programs:
            shutil.copy(work / "build" / "bin" / program, out)
    if "aws_lambda_runtime" not in libraries:
        return {}
    return {"aws-lambda-cpp": [work / "aws-lambda-cpp" / name for name in ("LICENSE", "NOTICE")]}


class _DamagedTree(BuildError):
    """What failed is not the user's code but a file that an earlier build left."""


def _cmake_list(entries: list[str]) -> str:
    return ";".join(entry.replace(";", r"\;") for entry in entries)


def _mirror(source: Path, target: Path) -> None:
    """Touches only the files that differ, since Ninja goes by their times."""
    wanted = {file.relative_to(source) for file in source.rglob("*") if file.is_file()}
    for file in sorted(target.rglob("*"), reverse=True):
        if file.is_file() and file.relative_to(target) not in wanted:
            file.unlink()
        elif file.is_dir() and not any(file.iterdir()):
            file.rmdir()
    for name in wanted:
        content, copy = (source / name).read_bytes(), target / name
        if not copy.exists() or copy.read_bytes() != content:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)


def _extract_aws_lambda(distribution: Path, target: Path) -> None:
    with tarfile.open(distribution) as outer:
        name = next(name for name in outer.getnames() if "/deps/aws-lambda-cpp-" in name)
        inner = outer.extractfile(name)
        assert inner is not None
        with tarfile.open(fileobj=io.BytesIO(inner.read())) as sources:
            sources.extractall(target.parent / "extracting", filter="data")
    next((target.parent / "extracting").iterdir()).rename(target)


def _ninja(work: Path, targets: list[str]) -> None:
    messages = []
    with subprocess.Popen(
        ["ninja", "-C", work / "build", f"-j{_jobs()}", *targets],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        # A compiler can outlive a killed build. Holding the lock, it cannot write into the next.
        close_fds=False,
    ) as ninja:
        try:
            for line in ninja.stdout or ():
                if progress := _PROGRESS.match(line):
                    print(progress[0], flush=True)
                elif not _NOISE.match(line):
                    messages.append(line.replace(f"{work}/function/", ""))
        except BaseException:
            ninja.terminate()
            raise
    if ninja.returncode:
        text = "".join(messages)
        damaged = re.search("file format not recognized|file truncated|malformed archive", text)
        raise (_DamagedTree if damaged else BuildError)(
            f"The handler does not compile:\n{text[:8000]}".strip()
        )


def _jobs() -> int:
    """A file with torch's headers takes over a gigabyte, and Docker's machine may be small."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(1, min(len(os.sched_getaffinity(0)), memory >> 30))
