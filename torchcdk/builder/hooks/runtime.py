"""The parts of a function that all hooks share: the builder's own Python, and their wheels."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from elftools.common.exceptions import ELFError

from torchcdk.builder.function.libraries import direct_needs, install, needed_libraries
from torchcdk.builder.function.notices import package_notices
from torchcdk.builder.job import WheelsJob
from torchcdk.builder.toolchain import PREFIX, SYSROOT, run
from torchcdk.errors import BuildError
from torchcdk.pins import PYTHON_VERSION

_TASK = "/var/task"
_LIBRARY = f"lib/python{PYTHON_VERSION}"
_PROGRAM = PREFIX / f"bin/python{PYTHON_VERSION}"
_LEFT_OUT = (
    *("site-packages", "lib-dynload", "config-", "__pycache__", "__phello__", "test", "distutils"),
    *("ensurepip", "venv", "lib2to3", "idlelib", "pydoc_data", "tkinter", "turtle", "curses"),
    *("_test", "_ctypes_test", "_xx", "xx", "_tkinter", "_curses", "readline", "nis", "_crypt"),
    *("ossaudiodev", "spwd", "_sysconfigdata_x86", "_sqlite3"),
)
"""How the names begin of what needs a screen or a keyboard, or serves to develop Python."""
_IMPORTS_SQLITE = re.compile(rb"^(import|from) sqlite3\b", re.M)
"""Its libraries outweigh all the rest of Python, so they come only with code that imports it."""
_FOR_WHEELS = {"libstdc++.so.6", "libgcc_s.so.1", "libz.so.1", "libgomp.so.1", "libexpat.so.1"}
"""What wheels take for granted. Lambda's are older, or absent."""


def compile_modules(folder: Path, task: Path, *flags: str) -> str:
    """/var/task is read-only, so bytecode must come with the function, and never be checked.

    Gives the errors. It takes a new process, since bytecode shows which names one has interned.
    """
    python = (sys.executable, "-I", "-S", "-B", "-W", "ignore", "-m", "compileall", "-q", "-f")
    paths = ("-s", str(task), "-p", _TASK, str(folder))
    command = [*python, "--invalidation-mode=unchecked-hash", *flags, *paths]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    return (done.stdout + done.stderr).replace(f"{task}/", "") if done.returncode else ""


def add_python(task: Path) -> None:
    home = task / "python"
    install(_PROGRAM, home / "bin/python3", "$ORIGIN/../lib")
    for module in _native_modules():
        _add_native_module(module, home)
    libraries = _python_libraries()
    for name, library in libraries.items():
        install(library, home / "lib" / name, "$ORIGIN")
    # It has been empty since glibc 2.34, so a small system may leave it out.
    shutil.copyfile(stub := SYSROOT / "lib64/libutil.so.1", home / "lib" / stub.name)

    standard = Path(sysconfig.get_path("stdlib"))
    sources = {Path("torchcdk_worker.py"): Path(__file__).with_name("worker.py")}
    for top in standard.iterdir():
        if not top.name.startswith(_LEFT_OUT):
            files = top.rglob("*.py") if top.is_dir() else [top] * (top.suffix == ".py")
            sources |= {file.relative_to(standard): file for file in files}
    for place, file in sources.items():
        (copy := home / _LIBRARY / place).parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(file.read_bytes().replace(bytes(PREFIX), f"{_TASK}/python".encode()))
    if errors := compile_modules(home / _LIBRARY, task, "-b"):
        raise BuildError(f"Python's own modules do not compile:\n{errors}")
    for place in sources:
        (home / _LIBRARY / place).unlink()
    zones = PREFIX / "share/zoneinfo"
    shutil.copytree(zones, home / "share/zoneinfo", copy_function=shutil.copyfile)
    used = [_PROGRAM, *libraries.values(), stub, zones / "tzdata.zi"]
    (home / "THIRD_PARTY_NOTICES.txt").write_text(package_notices("folder", *used))


def add_wheels(job: WheelsJob, task: Path) -> None:
    packages = task / "python" / _LIBRARY / "site-packages"
    if job.wheels:
        _install_wheels(job.wheels, packages)
        compile_modules(packages, task)  # What fails is a template, or code for another Python.
    needs_sqlite = job.needs_sqlite
    for module in sorted(packages.rglob("*.py")):
        needs_sqlite |= bool(_IMPORTS_SQLITE.search(module.read_bytes()))

    needs: set[str] = set()
    for binary in packages.rglob("*.so*"):
        with suppress(ELFError, IsADirectoryError):
            needs.update(direct_needs(binary))
    own = {name: PREFIX / "lib" / name for name in sorted(needs & _FOR_WHEELS)}
    if needs_sqlite:
        [module] = (PREFIX / _LIBRARY / "lib-dynload").glob("_sqlite3.*")
        _add_native_module(module, task / "python")
        own |= needed_libraries([module], [PREFIX / "lib"])
    own |= needed_libraries(list(own.values()), [PREFIX / "lib"])
    shipped = _python_libraries()
    added = {name: file for name, file in own.items() if name not in shipped}
    for name, library in added.items():
        install(library, task / "python/lib" / name, "$ORIGIN")
    if added:
        notices = package_notices("folder", *added.values())
        (task / "python/lib/THIRD_PARTY_NOTICES.txt").write_text(notices)


def _install_wheels(wheels: Sequence[Path], packages: Path) -> None:
    """pip resolves them once more here, where its markers are Lambda's own."""
    pip = (sys.executable, "-I", "-m", "pip", "--isolated", "install", "--quiet", "--no-index")
    run(*pip, "--no-compile", "--no-cache-dir", f"--target={packages}", *wheels)
    # These hold paths of the builder's.
    shutil.rmtree(packages / "bin", ignore_errors=True)
    unused = ("*.dist-info/direct_url.json", "*.dist-info/RECORD")
    # Packages import helpers from their `tests`, but never the tests themselves.
    for pattern in (*unused, "**/tests/**/test_*.py"):
        for file in list(packages.glob(pattern)):
            file.unlink()


def _add_native_module(module: Path, home: Path) -> None:
    install(module, home / _LIBRARY / "lib-dynload" / module.name, "$ORIGIN/../..")


def _native_modules() -> list[Path]:
    modules = (PREFIX / _LIBRARY / "lib-dynload").iterdir()
    return sorted(module for module in modules if not module.name.startswith(_LEFT_OUT))


def _python_libraries() -> dict[str, Path]:
    return needed_libraries([_PROGRAM, *_native_modules()], [PREFIX / "lib"])
