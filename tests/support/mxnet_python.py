"""Runs Python with MXNet, which needs an old NumPy of its own."""

import os
import subprocess
import sys

from tests.support.skips import need
from tests.support.workshop import ROOT

MXNET = ROOT / ".tools/mxnet"


def run_mxnet(*arguments):
    need((MXNET / "mxnet").is_dir(), "`make test` installs MXNet, on Linux for x86-64")
    need(sys.version_info[:2] == (3, 11), "the NumPy that MXNet needs ends at Python 3.11")
    variables = {"PYTHONPATH": str(MXNET), "OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-P", *arguments], env=os.environ | variables, check=True)
