"""Starts functions from one unpacked copy of each program, libtorch included.

A sandbox gets hard links to it. A test that changes those files, or that is about unpacking, asks
for the fixture `own_files`. Commands in a process of their own always unpack.
"""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from torchcdk import sandbox

_LEAST_BYTES = 4 << 20
unzip, close = sandbox.unzip, sandbox.Sandbox.close


def share(shared, setattr=setattr):
    """`shared` is a folder on the same disk as the temporary one."""

    def linking_unzip(archive, folder):
        status = archive.stat()
        if folder.name != "task" or status.st_size < _LEAST_BYTES:
            return unzip(archive, folder)
        if not (copy := shared / f"{status.st_ino}-{status.st_mtime_ns}").exists():
            _put(copy, lambda new: unzip(archive, new))
        _link(copy, folder)
        for pack in copy.glob("packed/*"):
            if (library := shared / f"torchcdk-{pack.name}").exists():
                _link(library, folder.with_name("tmp") / library.name)
        return None

    def keeping_close(function):
        for library in function.tmp_dir.glob("torchcdk-*/*.so"):
            if not (copy := shared / library.parent.name).exists():
                _put(copy, lambda new, library=library: os.link(library, new / library.name))
        close(function)

    setattr(sandbox, "unzip", linking_unzip)
    setattr(sandbox.Sandbox, "close", keeping_close)


def _link(source, target):
    shutil.copytree(source, target, copy_function=os.link, dirs_exist_ok=True)


def _put(target, fill):
    fill(new := Path(tempfile.mkdtemp(dir=target.parent)))
    with suppress(OSError):  # another worker was first
        new.rename(target)
