"""The cache is never stale, and never runs the user's Python for nothing.

These scripts import no torch, which would take seconds for each run.
"""

import json
import os
import shutil
import sys
import textwrap
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from tests.support.hub import COMMIT, running_hub
from torchcdk.cache.files import content_hash, write_tree
from torchcdk.errors import BuildError
from torchcdk.model_files.origin import Origin
from torchcdk.sources import remote
from torchcdk.sources.model_cache import cached_model
from torchcdk.sources.opening import load_spec
from torchcdk.sources.script import reads as script_reads
from torchcdk.sources.script.connections import connection_in
from torchcdk.sources.script.runs import one_build

pytestmark = pytest.mark.usefixtures("empty_cache")

ONNX = b"\x08\x07\x12"  # and then the producer's name, which stands in for the weights
PROLOGUE = """
import glob, os, pathlib, subprocess, sys, tempfile
HERE = pathlib.Path(__file__).parent
def at(*parts): return str(HERE / "".join(parts))
def read(path): return pathlib.Path(path).read_text()
def save(text): pathlib.Path(sys.argv[1]).write_bytes(b"\\b\\a\\x12%c" % len(text) + text.encode())
"""


class Project:
    def __init__(self, folder, capsys):
        self.folder, self._capsys = folder, capsys
        self.settings("export: export.py")

    def write(self, files):
        write_tree({name: text.encode() for name, text in files.items()}, self.folder)

    def settings(self, keys):
        self.write({"s.yaml": f"handler: image_classifier\n{keys}"})

    def script(self, code):
        self.write({"export.py": PROLOGUE + textwrap.dedent(code)})

    def model(self, rebuild=False):
        self._capsys.readouterr()
        model = cached_model(load_spec(self.folder / "s.yaml"), rebuild=rebuild)
        self.ran = "Running" in self._capsys.readouterr().err
        return model

    def weights(self):
        with self.model().file() as path:
            return path.read_bytes()[len(ONNX) + 1 :].decode()


@pytest.fixture
def project(tmp_path, capsys):
    return Project(tmp_path / "project", capsys)


WAYS = {
    "computed path": ("save(read(at('w', '1')))", {"w1": "new"}),
    "outside its folder": ("save(read(at('../', 'w0')))", {"../w0": "new"}),
    "last by name": ("save(read(max(glob.glob(at('w*')))))", {"w3": "new"}),
    "last by time": ("save(read(max(HERE.glob('w*'), key=os.path.getmtime)))", {"w1": "new"}),
    "if it exists": (
        "save(read(at('w', '3' if os.path.exists(at('w', '3')) else '1')))",
        {"w3": "new"},
    ),
    "computed import": ("save(__import__('con' + 'fig').W)", {"config.py": "W = 'new'"}),
    "child Python": (
        """
        code = 'print(open(chr(119) + str(1)).read(), end="")'
        save(subprocess.check_output([sys.executable, '-c', code], text=True))
        """,
        {"w1": "new"},
    ),
    "child program": ("save(subprocess.getoutput('cat ' + at('w', '1')))", {"w1": "new"}),
    "its own download": (
        """
        if not os.path.exists(at('w', '9')): open(at('w', '9'), 'w').write('old')
        save(read(at('w', '9')))
        """,
        {"w9": "new"},
    ),
    "moved branch of the Hub": (
        "save(read(at('models--a--b/', 'refs/', 'ma', 'in')))",
        {"models--a--b/refs/main": "new"},
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_new_weights_are_seen_however_the_script_finds_them(project, way):
    code, change = WAYS[way]
    project.write(dict.fromkeys(["../w0", "w1", "w2", "models--a--b/refs/main"], "old"))
    project.write({"config.py": "W = 'old'"})
    os.utime(project.folder / "w1", (0, 0))
    project.script(code)
    old = project.model().key
    assert (project.weights(), project.ran) == ("old", False)
    project.write(change)
    assert project.weights() == "new"
    assert project.model().key != old


def test_a_file_that_safetensors_opens_natively_counts(project):
    def write(text):
        header = b'{"__metadata__":{"w":"%s"}}' % text
        (project.folder / "w1").write_bytes(len(header).to_bytes(8, "little") + header)

    project.script("""
        from safetensors import safe_open
        save(safe_open(at('w', '1'), 'numpy').metadata()['w'])
    """)
    for text in ("old", "new"):
        write(text.encode())
        assert project.weights() == text


def test_a_variable_that_the_script_reads_counts(project, monkeypatch):
    project.script("save(os.getenv('EPOCH', 'none'))")
    assert project.weights() == "none"
    monkeypatch.setenv("EPOCH", "7")
    assert project.weights() == "7"


@pytest.fixture
def server(tmp_path):
    """The port of a server of `../w`, which the script cannot see as a file."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        yield http.server_port
        http.shutdown()


FETCH = "__import__('http.client').client.HTTPConnection('127.0.0.1', PORT)"
FETCH = f"[c := {FETCH}, c.request('GET', '/w'), c.getresponse().read().decode()][2]"
CHILD = "save(subprocess.check_output([sys.executable, %s'-c', %r], text=True).strip())"
DOWNLOADS = {
    "itself": f"save({FETCH})",
    "in a child": CHILD % ("", f"print({FETCH})"),
    "in a child that keeps no log": CHILD % ("'-I', ", f"print({FETCH})"),
}


@pytest.mark.parametrize("way", DOWNLOADS)
def test_a_script_that_downloads_runs_at_each_build(project, server, empty_cache, way):
    project.write({"../w": "old"})
    project.script(DOWNLOADS[way].replace("PORT", str(server)))
    old = project.model().key
    assert (project.model().key, project.ran) == (old, True)
    assert len(list(empty_cache.glob("artifacts/*/*-output"))) == 1
    project.write({"../w": "new"})
    assert project.weights() == "new"


def test_one_build_and_one_app_download_once(project, server):
    project.write({"../w": "old"})
    project.script(DOWNLOADS["itself"].replace("PORT", str(server)))
    with one_build():
        project.model()
        assert (project.weights(), project.ran) == ("old", False)
    app = threading.Event()
    for weights in ("new", "newer"):
        project.write({"../w": weights})
        with one_build(app), one_build():
            assert project.weights() == "new"


def test_a_script_that_has_its_download_no_longer_runs(project, server, tmp_path):
    project.write({"../w": "old"})
    project.script(
        f"if not os.path.exists(at('w', '1')): open(at('w', '1'), 'w').write({FETCH})\n"
        "save(read(at('w', '1')))".replace("PORT", str(server))
    )
    assert [(project.weights(), project.ran) for _ in range(3)] == [
        ("old", True),
        ("old", True),
        ("old", False),
    ]


def test_a_pinned_file_from_the_hub_is_fetched_once(project, tmp_path, monkeypatch):
    write_tree({"w": b"old"}, tmp_path / "repository")
    project.script(f"""
        from huggingface_hub import hf_hub_download
        save(read(hf_hub_download("owner/name", "w", revision="{COMMIT}")))
    """)
    with running_hub(monkeypatch, tmp_path / "hf") as hub:
        hub.folders["owner/name"] = tmp_path / "repository"
        assert [(project.weights(), project.ran) for _ in range(3)][-1] == ("old", False)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows a process's sockets")
def test_a_connection_that_native_code_opens_is_seen(project, server):
    project.script(f"""
        import ctypes, socket, struct, time
        address = struct.pack("=H", socket.AF_INET) + struct.pack("!H4B8x", {server}, 127, 0, 0, 1)
        held = socket.socket()
        ctypes.CDLL(None).__connect(held.fileno(), address, len(address))
        for _ in range(3000):
            if '["connected"' not in read(os.environ["TORCHCDK_WATCH_LOG"]):
                time.sleep(0.01)
        save("old")
    """)
    project.model()
    project.model()
    assert project.ran


@pytest.mark.parametrize(
    ("command", "by_user", "named"),
    [
        ("cd data && TZ=UTC tar xf 'a b.tar' 2>&1 | grep -v x", True, None),
        ("cat w; /usr/bin/git pull", True, "git"),
        ("./fetch.sh", True, "fetch.sh"),
        ("echo $(fetch)", True, "sh"),
        ("g++ --version", False, None),
        ("aws s3 sync", False, "aws"),
        ("git clone https://example.com/weights", False, "git"),
    ],
)
def test_which_programs_may_connect(command, by_user, named):
    started = {"words": ["/bin/sh", "-c", command], "by_user": by_user, "is_watched": True}
    found = connection_in([["started", json.dumps(started)]], installed=set())
    assert found == (named and f"ran {named}, which may open a connection")


def test_the_releases_of_the_packages_that_it_imports_count(project, tmp_path, monkeypatch):
    def install(name, version):
        for old in site.glob(f"{name}-*"):
            shutil.rmtree(old)
        about = f"{name}-{version}.dist-info"
        files = {f"{about}/METADATA": f"Name: {name}\nVersion: {version}", f"{name}.py": ""}
        files[f"{about}/RECORD"] = f"{name}.py,,"
        write_tree({path: text.encode() for path, text in files.items()}, site)

    monkeypatch.setenv("PYTHONPATH", str(site := tmp_path / "site"))
    install("zoo", "1.0")
    project.script("import zoo\ntry: import faster\nexcept ImportError: pass\nsave('old')")
    key = project.model().key
    for name, counts in [("unrelated", False), ("zoo", True), ("faster", True)]:
        install(name, "2.0")
        assert (project.model().key, project.ran) == (key, counts)


def test_nothing_else_runs_the_script_again(project, monkeypatch):
    project.write({"w1": "old", "helper.py": ""})
    project.script("""
        import asyncio, helper, json, multiprocessing, platform
        asyncio.run(asyncio.sleep(0)), multiprocessing.Manager().dict(), platform.processor()
        open("log.txt", "a").write("ran")
        with tempfile.TemporaryDirectory() as folder:
            open(folder + "/copy", "w").write(read(at("w", "1")))
            save(read(folder + "/copy"))
    """)
    key = project.model().key
    project.write({"log.txt": "", "notes.md": "", "labels.txt": "cat\ndog", "w1": "old"})
    project.settings("export: export.py\ntolerance: 0.5\nlabels: labels.txt\nengine: onnxruntime")
    monkeypatch.setenv("UNRELATED", "1")
    assert (project.model().key, project.ran) == (key, False)


def test_a_checkout_with_other_line_ends_shares_the_run_until_it_changes(project, tmp_path, capsys):
    project.write({"w.yaml": "a\nb\n"})
    project.script("save(read(at('w', '.yaml')))")
    key, other = project.model().key, Project(tmp_path / "else where", capsys)
    other.write({f.name: f.read_text().replace("\n", "\r\n") for f in project.folder.iterdir()})
    assert (other.model().key, other.ran) == (key, False)
    other.write({"w.yaml": "new"})
    assert other.weights() == "new"
    assert (project.model().key, project.ran) == (key, False)


def test_a_rebuild_changes_the_key_only_if_the_model_changes(project, empty_cache):
    project.write({"w1": "old"})
    project.script("save(subprocess.getoutput('cat w?'))")
    old = project.model().key
    assert (project.model(rebuild=True).key, project.ran) == (old, True)
    project.write({"w1": "new"})
    assert project.model().key == old
    new = project.model(rebuild=True).key
    assert new != old
    assert (project.model().key, project.ran, project.weights()) == (new, False, "new")
    shutil.rmtree(empty_cache)
    assert project.model().key == new


def test_a_run_whose_weights_changed_under_it_is_not_used_again(project):
    project.write({"w1": "old"})
    os.utime(project.folder / "w1", (0, 0))
    project.script("save(read(at('w', '1'))); os.system('for f in w?; do printf new > $f; done')")
    assert [project.weights(), project.weights()] == ["old", "new"]


def test_a_data_set_does_not_crowd_out_the_weights(project, monkeypatch):
    monkeypatch.setattr(script_reads, "_MOST_FACTS", 12)
    monkeypatch.setattr(script_reads, "_MOST_HASHED_BYTES", 0)
    project.write({"w1": "old"} | {f"data/{n}": "a long record" for n in range(30)})
    project.script("[read(f) for f in glob.glob(at('da', 'ta/*'))]; save(read(at('w', '1')))")
    project.model()
    assert (project.weights(), project.ran) == ("old", False)
    project.write({"w1": "new"})
    assert project.weights() == "new"


def test_a_damaged_model_is_made_again_but_never_under_a_wrong_key(project, empty_cache):
    def damage():
        [file] = empty_cache.glob("artifacts/*/export-output")
        file.write_bytes(b"")

    project.write({"w1": "old"})
    project.script("save(subprocess.getoutput('cat w?'))")
    project.model()
    damage()
    assert project.weights() == "old"
    damage()
    project.write({"w1": "new"})
    with pytest.raises(BuildError, match="came out different"):
        project.weights()
    assert project.weights() == "new"


def test_a_source_is_copied_on_demand_and_must_not_change_meanwhile(project, empty_cache):
    project.settings("source: net.onnx")
    (project.folder / "net.onnx").write_bytes(ONNX + b"\3old")
    model = project.model()
    assert (model.name, list(empty_cache.rglob("net.onnx"))) == ("net", [])
    with model.file() as path:
        assert path.is_relative_to(empty_cache)
        assert Origin.of(path).sha256
    (project.folder / "net.onnx").write_bytes(ONNX + b"\3new")
    with pytest.raises(BuildError, match="changed as they were read"), model.file():
        pass
    assert project.model().key != model.key


def test_an_address_is_fetched_on_demand(project, monkeypatch):
    project.settings("source: s3://models/net.onnx?versionId=7")
    monkeypatch.setattr(remote, "_from_s3", None)
    assert project.model().name == "net"
    monkeypatch.setattr(remote, "_from_s3", lambda _, file: file.write_bytes(ONNX + b"\3old"))
    assert project.weights() == "old"


@pytest.mark.parametrize(
    ("name", "content", "is_text"),
    [
        ("a.jsonl", "é\nb\n".encode(), True),
        ("long.csv", b"a" * ((1 << 20) - 1) + b"\nb", True),
        ("a.jpg", b"\xff\n", False),
        ("no suffix", b"a\n", False),
        ("a.bin", b"a\n", False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_line_ends_count_unless_the_file_is_named_as_text(tmp_path, name, content, is_text):
    def hashed(data):
        Path(tmp_path, name).write_bytes(data)
        return content_hash(tmp_path / name)

    assert (hashed(content) == hashed(content.replace(b"\n", b"\r\n"))) == is_text
    assert hashed(content) != hashed(content + b"x")
