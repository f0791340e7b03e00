"""Compiles a function in one lasting CMake tree, so that only what changed is compiled again."""

import io
import os
import re
import shutil
import subprocess
import tarfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from torchcdk.builder.function.linking import Linking, linking_for, refuse_missing_components
from torchcdk.builder.job import KERNELS, SOURCE_SUFFIXES, FunctionJob, KernelsJob
from torchcdk.builder.toolchain import PINNED_TORCH, PREFIX, binutil, run, work_folder
from torchcdk.errors import BuildError

_PINNED = "cmake-pinned"
_NM = (binutil("gcc-nm"), "--quiet", "--demangle", "--format=just-symbols")
_PROGRESS = re.compile(r"\[[1-9]\d*/\d+\]")
_NOISE = re.compile(rf"\[0/|ninja: |FAILED: |(: && )?{re.escape(str(PREFIX))}/bin/\S+(g\+\+|gcc) ")


def compile_function(
    job: FunctionJob, torch_dir: Path, out: Path
) -> tuple[Linking, dict[str, list[Path]]]:
    """Writes `handler` to `out`, and with libtorch the `bootstrap` that starts it.

    Gives what was linked, and the licence files of others' sources that were compiled in.
    """
    with work_folder(f"cmake-{job.torch_dir.parent.name}" if job.torch_dir else _PINNED) as work:
        _mirror(job.library, work / "library")
        _mirror(job.sources, work / "function")
        if job.aws_lambda_sources and not (work / "aws-lambda-cpp").exists():
            _extract_aws_lambda(job.aws_lambda_sources, work / "aws-lambda-cpp")
        if job.libraries is None:
            _configure(job, torch_dir, work, [])
            linking = _compile_own_sources(job, torch_dir, work)
        else:
            linking = Linking(list(job.libraries), list(job.libraries))
        programs = ["handler"]
        if {"torchcdk_libtorch", "torch_libraries"} & set(linking.libraries):
            programs.append("bootstrap")
        _configure(job, torch_dir, work, linking.libraries)
        _make(work, programs, programs, out)
    texts = [work / "aws-lambda-cpp" / name for name in ("LICENSE", "NOTICE")]
    return linking, {"aws-lambda-cpp": texts} if "aws_lambda_runtime" in linking.libraries else {}


def compile_kernels(job: KernelsJob, out: Path) -> None:
    """In the functions' own tree, since they link the same objects."""
    with work_folder(_PINNED) as work:
        _mirror(job.library, work / "library")
        _cmake(work, PINNED_TORCH, {"TORCHCDK_FUNCTION_DIR": ""})
        _make(work, ["torchcdk_operators"], [KERNELS], out)


def _make(work: Path, targets: list[str], files: list[str], out: Path) -> None:
    try:
        _ninja(work, targets)
    except BuildError:
        if not _remove_damaged((work / "build").rglob("*.[oa]")):
            raise
        _ninja(work, targets)
    for file in files:
        shutil.copy(work / "build" / "bin" / file, out)


def _sources(job: FunctionJob) -> list[str]:
    files = (file for file in job.sources.rglob("*") if file.suffix in SOURCE_SUFFIXES)
    return sorted(file.relative_to(job.sources).as_posix() for file in files)


def _configure(job: FunctionJob, torch_dir: Path, work: Path, libraries: list[str]) -> None:
    variables = {
        "TORCHCDK_AWS_LAMBDA_DIR": work / "aws-lambda-cpp" if job.aws_lambda_sources else "",
        "TORCHCDK_FUNCTION_DIR": work / "function",
        "TORCHCDK_FUNCTION_GENERATED": job.libraries is not None,
        "TORCHCDK_FUNCTION_SOURCES": _cmake_list(_sources(job)),
        "TORCHCDK_FUNCTION_LIBRARIES": _cmake_list(libraries),
        "TORCHCDK_FUNCTION_FLAGS": _cmake_list(list(job.compiler_flags)),
    }
    _cmake(work, torch_dir, variables)


def _cmake(work: Path, torch_dir: Path, of_the_function: Mapping[str, object]) -> None:
    variables = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_C_COMPILER": binutil("gcc"),
        "CMAKE_CXX_COMPILER": binutil("g++"),
        "CMAKE_PREFIX_PATH": PREFIX,
        "TORCHCDK_TORCH_DIR": torch_dir,
        **of_the_function,
    }
    definitions = [f"-D{name}={value}" for name, value in variables.items()]
    run("cmake", "-GNinja", f"-S{work}/library", f"-B{work}/build", *definitions)


def _compile_own_sources(job: FunctionJob, torch_dir: Path, work: Path) -> Linking:
    build = work / "build"
    try:
        _ninja(work, ["function_objects"])
    except BuildError:
        # With -MG, the compiler lists a header that it cannot find, and goes on.
        flags = ("-M", "-MG", "-I.", "-Iinclude", *job.compiler_flags)
        files = (f"./{name}" for name in _sources(job))
        named = _output(job.sources, binutil("g++"), *flags, *files).split()
        refuse_missing_components(map(Path, named), job.sources)
        raise
    objects = list(map(Path, (build / "objects.txt").read_text().splitlines()))
    if _remove_damaged(objects):
        _ninja(work, ["function_objects"])
    symbols = _output(build, *_NM, "--undefined-only", *objects).splitlines()
    # Ninja has each object's headers from the compiler, and lists them indented.
    listed = _output(build, "ninja", "-t", "deps", *(one.relative_to(build) for one in objects))
    headers = {Path(os.path.normpath(line[4:])) for line in listed.splitlines() if line[:1] == " "}
    return linking_for(headers, symbols, job.aws_components, work=work, torch_dir=torch_dir)


def _output(folder: Path, *command: str | Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    return os.fsdecode(done.stdout)


def _remove_damaged(files: Iterable[Path]) -> bool:
    """Removes what `nm` cannot read of the objects and archives that earlier builds left."""
    damaged = [
        file
        for file in files
        if (done := subprocess.run([*_NM, file], capture_output=True, check=False)).stderr
        or done.returncode
    ]
    for file in damaged:
        file.unlink()
    return bool(damaged)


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
        raise BuildError(f"The handler does not compile:\n{''.join(messages)[:8000]}".strip())


def _jobs() -> int:
    """A file with torch's headers takes over a gigabyte, and Docker's machine may be small."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(1, min(len(os.sched_getaffinity(0)), memory >> 30))
