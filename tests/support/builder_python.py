"""Runs a script under the builder's own Python, which has torchvision and timm.

That Python is started once and forked for each script, so that torch is not imported each time.
"""

import json
import os
import subprocess
import tempfile
import textwrap
import threading
from pathlib import Path

from tests.support.skips import need
from tests.support.workshop import BUILDER
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.bundling.toolchain.routes import host_runs_functions
from torchcdk.errors import BuildError

_STUDY = ("torchcdk.builder.study", "torchcdk.builder.engines.onnxruntime.ship")
_IMPORTS = {"files": _STUDY, "libraries": (*_STUDY, "torchcdk.builder.study.repository")}
_servers = {}
_lock = threading.Lock()


def run_forked(builder, family, script, *arguments):
    """Gives its output. Scripts of one `family` find each other's imports loaded."""
    (python, *flags, _), env = builder.python()
    with _lock, tempfile.TemporaryDirectory() as folder:
        if (key := (family, env["PYTHONPATH"])) not in _servers:
            _servers[key] = subprocess.Popen(
                [python, *flags, Path(__file__).with_name("fork_server.py"), *_IMPORTS[family]],
                env=env,
                text=True,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        task = [script, list(map(str, arguments)), os.environ.get("TMPDIR", "/tmp"), folder]
        print(json.dumps(task), file=_servers[key].stdin, flush=True)
        if _servers[key].stdout.readline() != "0\n":
            raise BuildError(f"The builder failed:\n{Path(folder, 'err').read_text()[-3000:]}")
        return Path(folder, "out").read_text()


def stop_servers():
    while _servers:
        _servers.popitem()[1].communicate()


def run_in_builder(script, *arguments):
    """Gives the JSON of the script's last line of output."""
    need(host_runs_functions(), "this runs the builder's Python on this machine, without Docker")
    output = run_forked(Builder(BUILDER), "libraries", textwrap.dedent(script), *arguments)
    return json.loads(output.splitlines()[-1])
