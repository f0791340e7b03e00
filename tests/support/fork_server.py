"""Runs under the builder's Python. Each line of input is a script to run in a fork of this process.

It imports the modules that it is given, and then whatever a script imported, for the next one.
"""

import contextlib
import importlib
import json
import os
import sys
import tempfile
import traceback
import warnings
from pathlib import Path


def run(script, arguments, temporary, folder):
    try:
        for stream, name in enumerate(("out", "err"), 1):
            os.dup2(os.open(folder / name, os.O_WRONLY | os.O_CREAT), stream)
        os.environ["TMPDIR"], tempfile.tempdir = temporary, None
        sys.argv[1:] = arguments
        try:
            exec(script, {"__name__": "__main__"})
        except SystemExit as ended:
            if ended.code:
                raise
        sys.stdout.flush()
        (folder / "modules").write_text(json.dumps(list(sys.modules)))
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def load(modules):
    with contextlib.redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore"):
        for name in modules:
            if name not in sys.modules:
                with contextlib.suppress(Exception):
                    importlib.import_module(name)


def serve():
    used = sys.argv[1:]
    for line in sys.stdin:
        *task, folder = json.loads(line)
        load(used)
        if not (child := os.fork()):
            run(*task, Path(folder))
        status = os.waitpid(child, 0)[1]
        used = [] if status else json.loads(Path(folder, "modules").read_text())
        print(status, flush=True)


if __name__ == "__main__":
    serve()
