"""Runs zips under AWS's Runtime Interface Emulator, in a root that holds nothing but glibc 2.34."""

import json
import shutil
import signal
import subprocess
import sys
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support.skips import is_root, need
from tests.support.waiting import free_port, is_listening, wait_for
from tests.support.workshop import BUILDER, ROOT
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.cache.files import atomic_write
from torchcdk.sandbox import unzip

GLIBC = [
    *("ld-linux-x86-64.so.2", "libc.so.6", "libm.so.6"),
    *("libdl.so.2", "libpthread.so.0", "librt.so.1"),
]
SAM_CLI = "aws-sam-cli==1.170.0"
ENTER = """
mount -t proc proc "$1/proc"
mount -t tmpfs -o "size=$2,mode=1777" tmpfs "$1/tmp"
exec chroot --userspec=993:990 "$1" /var/task/bootstrap
"""


def emulator():
    program = ROOT / ".tools" / "aws-lambda-rie"
    if not program.exists():
        with tempfile.TemporaryDirectory() as folder, atomic_write(program) as partial:
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
            subprocess.run([*pip, "--dest", folder, SAM_CLI], check=True)
            with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
                partial.write_bytes(wheel.read("samcli/local/rapid/aws-lambda-rie-x86_64"))
            partial.chmod(0o755)
    return program


def lay_out(root, function_zips, layer_zip):
    sysroot = Path(Builder(BUILDER).prefix) / "x86_64-conda-linux-gnu/sysroot/lib64"
    for folder in ("lib64", "proc", "tmp", "opt"):
        (root / folder).mkdir()
    for name in GLIBC:
        shutil.copy(sysroot / name, root / "lib64" / name)
    for part in [function_zips] if isinstance(function_zips, Path) else function_zips:
        unzip(part, root / "var/task")
    if layer_zip:
        unzip(layer_zip, root / "opt")
    for folder in (root, *(path for path in root.rglob("*") if path.is_dir())):
        folder.chmod(0o755)


@contextmanager
def bare_root(function_zips, layer_zip, *, tmp_size="512m"):
    """Yields `invoke(payload) -> reply`; a function error is a reply with `errorType`.

    As on Lambda, the function is not root, and can write only to /tmp.
    """
    need(is_root() and BUILDER.bundling == "local", "a chroot needs root on x86-64 Linux")
    port, api_port = free_port(), free_port()
    with tempfile.TemporaryDirectory(prefix="bare-root-") as root:
        lay_out(Path(root), function_zips, layer_zip)
        command = [
            *(emulator(), "--runtime-interface-emulator-address", f"127.0.0.1:{port}"),
            *("--runtime-api-address", f"127.0.0.1:{api_port}"),
            *(shutil.which("unshare"), "--mount", "/bin/sh", "-ec", ENTER, "sh", root, tmp_size),
        ]
        env = {
            "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "1769",
        }
        process = subprocess.Popen(command, env=env, start_new_session=True)

        def invoke(payload):
            return httpx.post(
                f"http://127.0.0.1:{port}/2015-03-31/functions/function/invocations",
                content=payload if isinstance(payload, bytes) else json.dumps(payload),
                timeout=120,
                trust_env=False,
            ).json()

        try:
            wait_for(lambda: is_listening(port), "the Runtime Interface Emulator")
            yield invoke
        finally:
            process.send_signal(signal.SIGTERM)
            process.wait()
