"""A real Docker engine of the tests' own, with a base image made from Debian's packages."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.skips import is_root, need
from tests.support.waiting import wait_for
from tests.support.workshop import ROOT
from torchcdk.cache.files import atomic_write

BASE_IMAGE = "torchcdk-test-base"


def base_archive():
    archive = ROOT / ".work" / "base.tar"
    if not archive.exists():
        with atomic_write(archive) as partial:
            flags = ["--quiet", "--variant=extract", "--format=tar"]
            packages = "--include=dash,coreutils,libc6,libc-bin,base-files"
            subprocess.run(["mmdebstrap", *flags, packages, "bookworm", partial], check=True)
    return archive


@pytest.fixture(scope="module")
def docker():
    """The variables that point a build at that engine. Its 4 GB are freed after the module."""
    need(is_root(), "starting a Docker engine needs root")
    need(shutil.which("dockerd") and shutil.which("mmdebstrap"), "needs dockerd and mmdebstrap")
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
            archive = base_archive()
            wait_for(lambda: daemon.poll() or not client("info").returncode, "dockerd")
            assert daemon.poll() is None, (folder / "log").read_text()
            client("import", archive, BASE_IMAGE).check_returncode()
            yield env | {"TORCHCDK_BASE_IMAGE": BASE_IMAGE}
        finally:
            daemon.terminate()
            daemon.wait()
            # dockerd leaves this mounted, which would keep the folder from being removed.
            subprocess.run(["umount", "--quiet", folder / "run/netns/default"], check=False)
