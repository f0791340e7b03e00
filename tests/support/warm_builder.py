"""The real builder, started once and forked for each order, so that torch is imported once.

Commands that a test runs in a process of their own still start it cold, as users do.
"""

import json
import os
import subprocess
import threading
from contextlib import ExitStack

import pytest

from tests.support.workshop import ROOT
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.bundling.toolchain.routes import HostRoute
from torchcdk.errors import BuildError
from torchcdk.progress import step

_SERVER = """
import contextlib, importlib, json, os, sys, tempfile, traceback, warnings
from pathlib import Path
from torchcdk.builder.__main__ import main

sys.path.append(sys.argv[1])
from tests.support.unpacked import share

share(Path(sys.argv[2]))
for line in sys.stdin:
    order, temporary = json.loads(line)
    folder = Path(order).parent
    if not (child := os.fork()):
        try:
            for stream in (1, 2):
                os.dup2(os.open(folder / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
            os.environ["TMPDIR"], tempfile.tempdir = temporary, None
            main(Path(order))
            (folder / "modules").write_text(json.dumps(list(sys.modules)))
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    status = os.waitpid(child, 0)[1]
    used = [] if status else json.loads((folder / "modules").read_text())
    with contextlib.redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore"):
        for name in used:
            if name not in sys.modules:
                with contextlib.suppress(Exception):
                    importlib.import_module(name)
    print(status, flush=True)
"""


class _Servers(ExitStack):
    def __init__(self, shared_programs):
        super().__init__()
        self._arguments = ROOT, shared_programs
        self._running = {}
        self._lock = threading.Lock()

    def carry_out(self, builder, order, kind):
        (python, *flags, _), env = builder.python()
        with self._lock:
            if (key := (kind, env["PYTHONPATH"])) not in self._running:
                self._running[key] = self.enter_context(
                    subprocess.Popen(
                        [python, *flags, "-c", _SERVER, *self._arguments],
                        env=env,
                        text=True,
                        stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE,
                        stderr=subprocess.DEVNULL,
                    )
                )
            server = self._running[key]
            line = json.dumps([str(order), os.environ.get("TMPDIR", "/tmp")])
            print(line, file=server.stdin, flush=True)
            if server.stdout.readline() != "0\n":
                raise BuildError(f"The builder failed:\n{order.with_name('log').read_text()}")


@pytest.fixture(scope="session", autouse=True)
def warm_builder(shared_programs):
    cold = Builder.carry_out

    def carry_out(builder, title, order):
        job = json.loads(order.read_bytes())["job"]
        if job["kind"] == "function" or not isinstance(builder.route, HostRoute):
            return cold(builder, title, order)
        # What a repository imports registers operators, which a model file must not find there.
        kind = "repository" if job.get("spec", {}).get("assembly") else "file"
        with step(f"{title} {builder.route.name}"):
            return servers.carry_out(builder, order, kind)

    with _Servers(shared_programs) as servers, pytest.MonkeyPatch.context() as patch:
        patch.setattr(Builder, "carry_out", carry_out)
        yield
