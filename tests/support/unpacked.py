"""Starts functions from one unpacked copy of each of their files, libtorch included.

A sandbox gets hard links to it. A test that changes those files, or that is about unpacking, asks
for the fixture `own_files`. Commands in a process of their own always unpack.
"""

import os
import shutil
import tempfile
import zipfile
from functools import partial
from pathlib import Path

from torchcdk import sandbox

_LEAST_BYTES = 4 << 20
_MOST_BYTES = 200 << 20  # an image's libtorch, which too few tests run to be worth its room
unzip, close = sandbox.unzip, sandbox.Sandbox.close


def share(shared, setattr=setattr):
    """`shared` is a folder on the same disk as the temporary one."""

    def linking_unzip(archive, folder):
        if folder.name != "task" or archive.stat().st_size < _LEAST_BYTES:
            unzip(archive, folder)
            return
        with zipfile.ZipFile(archive) as opened:
            if any(member.file_size > _MOST_BYTES for member in opened.infolist()):
                unzip(archive, folder)
                return
            for member in opened.infolist():
                if not (copy := shared / f"{member.CRC}-{member.file_size}").exists():
                    _put(copy, partial(_extract, opened, member))
                (folder / member.filename).parent.mkdir(parents=True, exist_ok=True)
                os.link(copy / "file", folder / member.filename)
        for pack in folder.glob("packed/*"):
            library = shared / f"torchcdk-{pack.name}"
            if library.exists() and not (target := folder.with_name("tmp") / library.name).exists():
                shutil.copytree(library, target, copy_function=os.link)

    def keeping_close(function):
        for library in function.tmp_dir.glob("torchcdk-*/*.so"):
            if not (copy := shared / library.parent.name).exists():
                _put(copy, lambda new, library=library: os.link(library, new / library.name))
        close(function)

    setattr(sandbox, "unzip", linking_unzip)
    setattr(sandbox.Sandbox, "close", keeping_close)


def _extract(archive, member, folder):
    (folder / "file").write_bytes(archive.read(member))
    (folder / "file").chmod(member.external_attr >> 16 & 0o777)


def _put(target, fill):
    fill(new := Path(tempfile.mkdtemp(dir=target.parent)))
    try:
        new.rename(target)
    except OSError:  # another worker was first
        shutil.rmtree(new)
