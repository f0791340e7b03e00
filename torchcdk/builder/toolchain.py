"""The pinned programs and libraries, which lie in the prefix of the builder's own Python."""

import fcntl
import os
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from torchcdk.errors import BuildError
from torchcdk.target import TARGET

PREFIX = Path(sys.prefix)
SYSROOT = PREFIX / TARGET.triple / "sysroot"
PINNED_TORCH = Path(sysconfig.get_path("platlib")) / "torch"
WORK = PREFIX.parent / "work"
"""Lasts between builds: the compiled library."""


def binutil(name: str) -> Path:
    return PREFIX / "bin" / f"{TARGET.triple}-{name}"


def run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise BuildError(f"{Path(command[0]).name} failed:\n{done.stdout}{done.stderr}".strip())


@contextmanager
def work_folder(name: str) -> Iterator[Path]:
    """A folder under WORK, held against other builds, also by children that inherit its lock."""
    folder = WORK / name
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        os.set_inheritable(lock.fileno(), True)
        yield folder
