"""Runs a script under the builder's own Python, which has torchvision and timm."""

import json
import subprocess
import textwrap

from tests.support.skips import need
from tests.support.workshop import BUILDER
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.bundling.toolchain.routes import host_runs_functions


def run_in_builder(script, *arguments):
    """Gives the JSON of the script's last line of output."""
    need(host_runs_functions(), "this runs the builder's Python on this machine, without Docker")
    (python, *_), env = Builder(BUILDER).python()
    done = subprocess.run(
        [python, "-P", "-W", "ignore", "-c", textwrap.dedent(script), *map(str, arguments)],
        env=env,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])
