import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from torchcdk.cache import store as cache
from torchcdk.cache.store import cached

pytestmark = pytest.mark.usefixtures("empty_cache")


def writing(content):
    return lambda entry: (entry / "file").write_text(content)


def test_an_entry_is_filled_once():
    cached("key", writing("first"))
    assert (cached("key", writing("second")) / "file").read_text() == "first"


def test_a_refreshed_entry_is_filled_again_and_survives_a_failure():
    cached("key", writing("first"))
    assert (cached("key", writing("second"), refresh=True) / "file").read_text() == "second"
    with pytest.raises(ZeroDivisionError):
        cached("key", lambda entry: 1 / 0, refresh=True)
    assert (cached("key", writing("third")) / "file").read_text() == "second"


@pytest.mark.parametrize("name", ["file", "contents.json"])
@pytest.mark.parametrize("damage", [lambda file: file.write_text("frist"), os.remove])
def test_a_damaged_entry_is_made_again(name, damage, capsys):
    damage(cached("key", writing("first")) / name)
    assert (cached("key", writing("second")) / "file").read_text() == "second"
    assert "is damaged" in capsys.readouterr().err


def test_a_killed_build_leaves_no_entry_and_no_lock():
    script = """
import os
from torchcdk.cache.store import cached
cached("key", lambda entry: ((entry / "file").write_text("half"), os._exit(9)))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert (cached("key", writing("whole")) / "file").read_text() == "whole"


def test_two_builds_at_once_fill_an_entry_once():
    filling, finish = threading.Event(), threading.Event()

    def slowly(entry):
        filling.set()
        finish.wait(60)
        writing("first")(entry)

    with ThreadPoolExecutor() as pool:
        first = pool.submit(cached, "key", slowly)
        filling.wait(60)
        second = pool.submit(cached, "key", writing("second"))
        finish.set()
    assert first.result() == second.result()
    assert (second.result() / "file").read_text() == "first"


def test_a_full_cache_drops_only_entries_that_were_not_used_lately(monkeypatch):
    monkeypatch.setattr(cache, "_MOST_BYTES", 0)
    monkeypatch.setattr(cache, "_PRUNE_SECONDS", -1)
    old, recent = cached("old", writing("x")), cached("recent", writing("x"))
    os.utime(old, (0, 0))
    cached("new", writing("x"))
    assert (old.exists(), recent.exists()) == (False, True)
