"""The builder's Python archives come from the index that pip is configured with, and are pinned."""

import base64
import hashlib
import io
import os
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from torchcdk import pins
from torchcdk.bundling.toolchain import archives
from torchcdk.errors import BuildError

pytestmark = pytest.mark.usefixtures("empty_cache")

PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = """
import os, pathlib

def prepare_metadata_for_build_wheel(folder, config_settings=None):
    assert os.environ["BUILD"] == "true", "AWS's would compile curl"
    (info := pathlib.Path(folder, "sources-1.0.dist-info")).mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\\nName: sources\\nVersion: 1.0\\n")
    return info.name
"""


def source_distribution():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        for name, text in {"pyproject.toml": PROJECT, "backend.py": BACKEND}.items():
            member = tarfile.TarInfo(f"sources-1.0/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return file.getvalue()


def torch_wheel(version, code=""):
    info = f"torch-{version}+cpu.dist-info"
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("torch.py", code)
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\n")
        archive.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: torch\nVersion: {version}+cpu\n"
        )
    return file.getvalue()


def pin_of(name, content):
    return pins.Pin(name, hashlib.sha256(content).hexdigest())


@pytest.fixture
def offer(tmp_path, monkeypatch):
    """Puts a file on an index that asks for a password: "mirror", or "pytorch" for their own."""
    pages = {}

    class Index(BaseHTTPRequestHandler):
        def do_GET(self):
            known = self.headers["Authorization"] == f"Basic {base64.b64encode(b'me:pw').decode()}"
            self.send_response_only(200 if known and self.path in pages else 404)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(pages.get(self.path, b""))

    def offer(index, name, content):
        folder = f"/{index}/{name.partition('-')[0]}/"
        pages[folder] = f'<a href="{name}">{name}</a>'.encode()
        pages[folder + name.replace("+", "%2B")] = content

    with HTTPServer(("127.0.0.1", 0), Index) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://me:pw@127.0.0.1:{server.server_port}"
        settings = f"index-url = {address}/mirror\nextra-index-url = {address}/empty\n"
        (tmp_path / "pip.conf").write_text(f"[download]\n{settings}find-links = {tmp_path}\n")
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
        monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
        monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(archives, "TORCH_CPU_INDEX", f"{address}/pytorch")
        yield offer
        server.shutdown()


def test_aws_lambda_cpp_is_fetched_once_and_must_be_the_pinned_file(offer, monkeypatch):
    name, content = "sources-1.0.tar.gz", source_distribution()
    monkeypatch.setattr(pins, "AWS_LAMBDA_SOURCES", pin_of(name, content))
    offer("mirror", name, b"other")
    with pytest.raises(BuildError, match=r"(?s)download aws-lambda-cpp.*DO NOT MATCH THE HASHES"):
        archives.fetch_aws_lambda_sources()
    for served in (content, b"other"):
        offer("mirror", name, served)
        assert archives.fetch_aws_lambda_sources().read_bytes() == content


def test_another_torch_on_pips_index_is_passed_over_for_the_pinned_one(offer, monkeypatch):
    name = pins.TORCH_WHEEL.file
    real, other = (torch_wheel(pins.TORCH_VERSION, code) for code in ("real", "other"))
    monkeypatch.setattr(pins, "TORCH_WHEEL", pin_of(name, real))
    offer("mirror", name, other)
    offer("pytorch", name, other)
    with pytest.raises(BuildError, match="DO NOT MATCH THE HASHES"):
        archives.fetch_torch(pins.TORCH_VERSION)
    offer("pytorch", name, real)
    archives.fetch_torch(pins.TORCH_VERSION).write_bytes(b"rotted on disk")
    assert archives.fetch_torch(pins.TORCH_VERSION).read_bytes() == real


def test_a_torch_that_is_not_pinned_need_only_be_whole(offer):
    content = torch_wheel("2.9.0")
    offer("mirror", pins.TORCH_WHEEL.file.replace(pins.TORCH_VERSION, "2.9.0"), content)
    archives.fetch_torch("2.9.0").write_bytes(content[:-9])
    assert archives.fetch_torch("2.9.0").read_bytes() == content
