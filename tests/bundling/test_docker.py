"""Bundling and running through a real Docker engine, with only the base image swapped."""

import json
import os
import subprocess
import sys

import pytest

from tests.lambda_src.handler.models import TABLE, Table, assert_scores
from tests.support.bare_root import bare_root
from torchcdk.bundling import BuilderOptions
from torchcdk.cache.store import cache_dir
from torchcdk.runtime_api import RuntimeApi


@pytest.fixture
def with_docker(docker, monkeypatch):
    for name, value in docker.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    "engine", ["onnxruntime", pytest.param("libtorch", marks=pytest.mark.slow)]
)
def test_docker_builds_what_the_host_builds_and_runs_it(
    workshop, with_docker, tmp_path, monkeypatch, capsys, engine
):
    settings = workshop.settings(f"{TABLE}engine: {engine}", Table())
    on_host = workshop.build_file(settings)
    (cache := tmp_path / "my cache, too").mkdir()
    subprocess.run(["cp", "-r", "--reflink=auto", cache_dir() / "downloads", cache], check=True)
    with monkeypatch.context() as patch:
        patch.setenv("TORCHCDK_CACHE_DIR", str(cache))
        previous = os.umask(0o077)
        try:
            in_docker = workshop.build_file(settings, builder=BuilderOptions())
        finally:
            os.umask(previous)
        assert "Compiling the function in Docker" in capsys.readouterr().err

        (request := tmp_path / "request.json").write_text('{"row": [1, 2, 3]}')
        invoke = [
            sys.executable,
            "-m",
            "torchcdk",
            "invoke",
            "--bundling=docker",
            settings,
            request,
        ]
        reply = subprocess.run(invoke, stdout=subprocess.PIPE, check=True).stdout
        assert_scores(json.loads(reply), Table(), [[1, 2, 3]])

    assert in_docker.function.key == on_host.function.key
    assert in_docker.layer.key == on_host.layer.key
    with bare_root(in_docker.function.path, in_docker.layer.path) as call:
        assert_scores(call({"row": [4, 5, 6]}), Table(), [[4, 5, 6]])


def test_an_image_runs_read_only_with_nothing_to_unpack(workshop, with_docker, docker):
    package = workshop.build(TABLE, Table(), packaging="image")
    base = f"--build-arg=BASE_IMAGE={docker['TORCHCDK_BASE_IMAGE']}"
    subprocess.run(["docker", "build", "--tag=function", base, package.image.path], check=True)
    api = RuntimeApi()
    run = [
        "docker",
        "run",
        "--rm",
        "--name=function",
        "--network=host",
        "--read-only",
        "--user=993",
    ]
    container = subprocess.Popen([*run, f"--env=AWS_LAMBDA_RUNTIME_API={api.address}", "function"])
    try:
        api.invocations.put((b'{"row": [1, 2, 3]}', 0))
        asked, answered = api.events.get(timeout=120), api.events.get(timeout=120)
    finally:
        subprocess.run(["docker", "kill", "function"])
        container.wait()
        api.close()
    assert (asked.kind, answered.kind) == ("next", "response")
    assert_scores(json.loads(answered.body), Table(), [[1, 2, 3]])
