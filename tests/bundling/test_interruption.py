"""A compiler that outlives its build must not write into the next one."""

import fcntl
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support.skips import need
from tests.support.waiting import wait_for
from tests.support.workshop import BUILDER
from torchcdk.bundling.toolchain.launcher import Builder


@contextmanager
def stuck_build(folder):
    """Yields the build and a pipe, which its compiler reads as a header until that is closed."""
    need(BUILDER.bundling == "local", "the compiler must see this machine's files")
    os.mkfifo(header := folder / "pipe")
    (sources := folder / "sources").mkdir()
    (sources / "main.cpp").write_text(f'#include "{header}"\nint main() {{}}\n')
    command = [sys.executable, "-m", "torchcdk", "build", sources, "--bundling=local"]

    def once_read():
        assert build.poll() is None, "the build ended before it compiled"
        with suppress(OSError):
            return os.fdopen(os.open(header, os.O_WRONLY | os.O_NONBLOCK), "w")

    with (
        subprocess.Popen(command, cwd=folder, start_new_session=True) as build,
        wait_for(once_read, "the compiler", seconds=900) as pipe,
    ):
        yield build, pipe


def test_a_stopped_build_stops_its_compiler(tmp_path):
    with stuck_build(tmp_path) as (build, pipe):
        build.terminate()
        assert build.wait() == 130
        watch = select.poll()
        watch.register(pipe, select.POLLERR)
        assert watch.poll(60_000), "the compiler is still reading"


def test_a_killed_builds_compiler_keeps_the_next_build_waiting(tmp_path):
    lock = Path(Builder(BUILDER).prefix).parent / "work/cmake-pinned/.lock"
    with stuck_build(tmp_path) as (build, _):
        os.killpg(build.pid, signal.SIGKILL)
        build.wait()
        time.sleep(0.5)  # for the builder to die too
        with lock.open() as file, pytest.raises(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
