"""The session's ministack."""

import os
import tempfile
from contextlib import contextmanager

import boto3
import pytest

from tests.support.skips import need
from tools.emulator import TOOLS, running_emulator


class Ministack:
    """An Emulator that also deploys apps made in the test's own process, sparing a second CDK."""

    def __init__(self, emulator):
        self._emulator = emulator

    def __getattr__(self, name):
        return getattr(self._emulator, name)

    def app(self, **context):
        from aws_cdk import App

        return App(outdir=tempfile.mkdtemp(dir=self.folder), context=context)

    def deploy(self, app):
        """Gives the outputs of all the app's stacks."""
        return self.cdk_deploy("--app", app.synth().directory, "--all")


@contextmanager
def running_ministack():
    installed = all((TOOLS / name).exists() for name in ("cdk", "ministack"))
    need(installed, "`make cdk-tools` installs the CDK CLI and ministack")
    with running_emulator() as emulator:
        # An app's own pytest must not take itself for a worker of this one.
        emulator.env = {k: v for k, v in emulator.env.items() if not k.startswith("PYTEST")}
        yield Ministack(emulator)


@pytest.fixture(scope="session")
def ministack():
    with running_ministack() as running:
        yield running


@pytest.fixture
def on_ministack(ministack, monkeypatch):
    """Points this process's own boto3 at ministack, for code that makes its own clients."""
    for name in set(os.environ) - set(ministack.env):
        if not name.startswith("PYTEST"):
            monkeypatch.delenv(name)
    for name, value in ministack.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(boto3, "DEFAULT_SESSION", None)
    return ministack
