"""Has the real builder's orders carried out in forks of one process.

Commands that a test runs in a process of their own still start it cold, as users do.
"""

import json

import pytest

from tests.support.builder_python import SOCKETS, run_forked
from tests.support.workshop import ROOT
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.bundling.toolchain.routes import HostRoute
from torchcdk.progress import step

_ORDER = """
import sys
from pathlib import Path
from torchcdk.builder.__main__ import main

order, sharing, shared = map(Path, sys.argv[1:])
exec(sharing.read_text(), module := {})
module["share"](shared)
main(order)
"""


@pytest.fixture(scope="session", autouse=True)
def warm_builder(shared_programs):
    cold = Builder.carry_out

    def carry_out(builder, title, order):
        job = json.loads(order.read_bytes())["job"]
        if not isinstance(builder.route, HostRoute):
            cold(builder, title, order)
            return
        # What a repository imports registers operators, which a model file must not find there.
        family = "libraries" if job.get("spec", {}).get("assembly") else "files"
        with step(f"{title} {builder.route.name}"):
            sharing = ROOT / "tests/support/unpacked.py"
            run_forked(builder, family, _ORDER, order, sharing, shared_programs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Builder, "carry_out", carry_out)
        patch.setenv(SOCKETS, str(shared_programs))
        yield
