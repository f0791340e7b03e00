"""What can be shown of macOS and Windows from Linux."""

import csv
import platform
import sys

import pytest

from torchcdk.bundling import BuilderOptions
from torchcdk.bundling.function import read_code
from torchcdk.bundling.toolchain import routes
from torchcdk.errors import BuildError

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture
def fake_docker(tmp_path, monkeypatch):
    def install(status):
        (program := tmp_path / "docker").write_text(f"#!/bin/sh\nexit {status}\n")
        program.chmod(0o755)
        monkeypatch.setenv("CDK_DOCKER", str(program))

    return install


@pytest.fixture(params=[("darwin", "arm64"), ("win32", "AMD64"), ("linux", "aarch64")])
def laptop(request, monkeypatch):
    system, machine = request.param
    monkeypatch.setattr(routes, "sys", type(sys)("sys"))
    monkeypatch.setattr(routes.sys, "platform", system, raising=False)
    monkeypatch.setattr(platform, "machine", lambda: machine)


def test_a_missing_or_stopped_docker_gets_one_sentence(laptop, fake_docker, monkeypatch):
    monkeypatch.setenv("CDK_DOCKER", "no-such-docker")
    with pytest.raises(BuildError, match=r"^Docker is not installed [^.]*\.$"):
        routes.choose_route(BuilderOptions())
    fake_docker(1)
    with pytest.raises(BuildError, match=r"^Docker is not running[^.]*\.$"):
        routes.choose_route(BuilderOptions())


def test_no_linux_program_is_run_outside_docker(laptop):
    assert not routes.host_runs_functions()
    with pytest.raises(BuildError, match="needs x86-64 Linux"):
        routes.choose_route(BuilderOptions(bundling="local"))


def test_the_container_is_x86_64_has_no_network_and_takes_any_cache_path(
    laptop, fake_docker, tmp_path, monkeypatch
):
    fake_docker(0)
    cache = tmp_path / 'Smith, "J": cache'
    monkeypatch.setenv("TORCHCDK_CACHE_DIR", str(cache))
    route = routes.choose_route(BuilderOptions(docker_run_flags=("--memory=4g",)))
    assert str(route.inside(cache / "a" / "b")) == "/cache/a/b"
    with route.command(["true"], {}) as (command, _):
        assert {"--platform=linux/amd64", "--network=none", "--memory=4g"} <= set(command)
    [bind] = (word.removeprefix("--mount=") for word in command if "type=bind" in word)
    assert next(csv.reader([bind])) == ["type=bind", f"source={cache}", "target=/cache"]


def test_windows_line_ends_and_stray_files_do_not_change_the_sources(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "main.cpp").write_bytes(b"int main() {\r\n}\r\n")
    (tmp_path / "src" / "._main.cpp").write_bytes(b"\0\5")
    (tmp_path / ".DS_Store").touch()
    assert read_code(tmp_path) == {"src/main.cpp": b"int main() {\n}\n"}
