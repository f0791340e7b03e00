"""A real Docker engine of the tests' own, with a base image made from this Debian's own files."""

import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from tests.support.skips import is_root, need
from tests.support.waiting import wait_for

BASE_IMAGE = "torchcdk-test-base"


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def write_base(archive):
    """No more than the docs ask of a base image: glibc, a shell and coreutils."""
    listed = output_of("dpkg", "--listfiles", "dash", "coreutils", "libc6").splitlines()
    programs = ["/bin/sh", *(name for name in listed if "/bin/" in name)]
    libraries = re.findall(r"(/\S+) \(0x", output_of("ldd", *programs))
    glibc = (name for name in listed if ".so" in name and "/gconv/" not in name)
    with tarfile.open(archive, "w", dereference=True) as base:
        for name in sorted({*programs, *libraries, *glibc, "/tmp"}):
            if Path(name).exists():
                base.add(name, recursive=False)
    return archive


@pytest.fixture(scope="module")
def docker():
    """The variables that point a build at that engine."""
    need(is_root(), "starting a Docker engine needs root")
    need(shutil.which("dockerd") and shutil.which("dpkg"), "needs dockerd, on Debian or its kin")
    with tempfile.TemporaryDirectory(prefix="dockerd-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        env = {"DOCKER_HOST": f"unix://{folder}/socket", "DOCKER_BUILDKIT": "0"}
        (folder / "daemon.json").write_text("{}")
        command = [
            *("dockerd", f"--host={env['DOCKER_HOST']}", f"--config-file={folder}/daemon.json"),
            *(f"--data-root={folder}/data", f"--exec-root={folder}/run", f"--pidfile={folder}/pid"),
            *("--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false"),
            "--bridge=none",
        ]

        def client(*arguments):
            return subprocess.run(["docker", *arguments], env=os.environ | env, capture_output=True)

        with (folder / "log").open("w") as log:
            daemon = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            archive = write_base(folder / "base.tar")
            wait_for(lambda: daemon.poll() or not client("info").returncode, "dockerd")
            assert daemon.poll() is None, (folder / "log").read_text()
            client("import", archive, BASE_IMAGE).check_returncode()
            yield env | {"TORCHCDK_BASE_IMAGE": BASE_IMAGE}
        finally:
            daemon.terminate()
            daemon.wait()
            # dockerd leaves this mounted, which would keep the folder from being removed.
            subprocess.run(["umount", "--quiet", folder / "run/netns/default"], check=False)
