"""Runs a script under the builder's own Python, which has torchvision and timm.

That Python is started once and forked for each script, so that torch is not imported each time.
"""

import json
import os
import socket
import subprocess
import tempfile
import textwrap
from pathlib import Path

from filelock import FileLock

from tests.support.skips import need
from tests.support.workshop import BUILDER
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.bundling.toolchain.routes import host_runs_functions
from torchcdk.cache.files import hash_of
from torchcdk.errors import BuildError

_STUDY = ("torchcdk.builder.study", "torchcdk.builder.engines.onnxruntime.ship")
_IMPORTS = {"files": _STUDY, "libraries": (*_STUDY, "torchcdk.builder.study.repository")}
SOCKETS = "TORCHCDK_TEST_SOCKETS"
"""The variable that names a folder of this run's own."""
_RUN = os.getppid() if "PYTEST_XDIST_WORKER" in os.environ else os.getpid()


def _server(builder, family):
    """Its address. The first of a run's workers to ask starts it."""
    (python, *flags, _), env = builder.python()
    address = str(Path(os.environ[SOCKETS], hash_of(family, env)[:8]))
    with FileLock(f"{address}.lock"):
        if Path(address).exists():
            return address
        (listener := socket.socket(socket.AF_UNIX)).bind(address)
        listener.listen()
    with listener:
        arguments = [str(listener.fileno()), str(_RUN), *_IMPORTS[family]]
        subprocess.Popen(
            [python, *flags, Path(__file__).with_name("fork_server.py"), *arguments],
            env=env,
            pass_fds=[listener.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    return address


def run_forked(builder, family, script, *arguments):
    """Gives its output. Scripts of one `family` find each other's imports loaded."""
    address = _server(builder, family)
    with socket.socket(socket.AF_UNIX) as server, tempfile.TemporaryDirectory() as folder:
        server.connect(address)
        task = [script, list(map(str, arguments)), os.environ.get("TMPDIR", "/tmp"), folder]
        server.sendall(json.dumps(task).encode() + b"\n")
        if server.recv(4) != b"done":
            raise BuildError(f"The builder failed:\n{Path(folder, 'err').read_text()[-3000:]}")
        return Path(folder, "out").read_text()


def run_in_builder(script, *arguments):
    """Gives the JSON of the script's last line of output."""
    need(host_runs_functions(), "this runs the builder's Python on this machine, without Docker")
    output = run_forked(Builder(BUILDER), "libraries", textwrap.dedent(script), *arguments)
    return json.loads(output.splitlines()[-1])
