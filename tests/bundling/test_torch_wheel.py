"""The builder's torch is the pinned wheel, whichever index gives it."""

import hashlib

import pytest

from torchcdk import pins
from torchcdk.bundling.toolchain import archives
from torchcdk.cache.store import cache_dir
from torchcdk.errors import BuildError

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture
def answers(monkeypatch):
    """What pip downloads, each time that it is run."""
    answers, name = [], pins.TORCH_WHEEL.file
    monkeypatch.setattr(pins, "TORCH_WHEEL", pins.Pin(name, hashlib.sha256(b"real").hexdigest()))
    monkeypatch.setattr(
        archives,
        "_pip_download",
        lambda *_: (cache_dir() / "downloads" / name).write_bytes(answers.pop(0)),
    )
    return answers


def test_another_wheel_on_pips_index_is_passed_over_and_the_real_one_kept(answers):
    answers += [b"other", b"real"]
    for _ in range(2):
        assert archives.fetch_torch(pins.TORCH_VERSION).read_bytes() == b"real"


def test_no_other_wheel_is_installed(answers):
    answers += [b"other", b"other"]
    with pytest.raises(BuildError, match="not the pinned one"):
        archives.fetch_torch(pins.TORCH_VERSION)
