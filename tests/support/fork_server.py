"""Runs under the builder's Python. Each connection brings a script to run in a fork of it.

It imports the modules that it is given, and then whatever a script imported, for the next one.
It ends with the process whose id it is given.
"""

import contextlib
import gc
import importlib
import json
import os
import select
import signal
import socket
import sys
import tempfile
import traceback
import warnings
from pathlib import Path


def run(connection, used):
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        script, arguments, temporary, folder = json.loads(connection.makefile().readline())
        for stream, name in enumerate(("out", "err"), 1):
            os.dup2(os.open(Path(folder, name), os.O_WRONLY | os.O_CREAT), stream)
        os.environ["TMPDIR"], tempfile.tempdir = temporary, None
        sys.argv[1:], before = arguments, set(sys.modules)
        try:
            exec(script, {"__name__": "__main__"})
        except SystemExit as ended:
            if ended.code:
                raise
        sys.stdout.flush()
        os.write(used, "".join(f"{name}\n" for name in sys.modules if name not in before).encode())
        connection.sendall(b"done")
    except BaseException:
        traceback.print_exc()
    os._exit(0)


def load(modules):
    gc.disable()
    with warnings.catch_warnings(action="ignore"):
        for name in modules:
            if name not in sys.modules:
                with contextlib.suppress(Exception):
                    importlib.import_module(name)
    gc.freeze()  # a fork that searched these objects for garbage would copy all their pages
    gc.enable()


def serve(descriptor, owner, *modules):
    listener = socket.socket(fileno=int(descriptor))
    load(modules)
    with tempfile.TemporaryFile("a+b", buffering=0) as used:
        known = 0
        while Path("/proc", owner).exists():
            if not select.select([listener], [], [], 1)[0]:
                continue
            known += len(new := os.pread(used.fileno(), 1 << 24, known))
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            load(new.decode().split())
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            with listener.accept()[0] as connection:
                if not os.fork():
                    run(connection, used.fileno())


if __name__ == "__main__":
    serve(*sys.argv[1:])
