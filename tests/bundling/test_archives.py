"""The sources of aws-lambda-cpp come from the index that pip is configured with."""

import base64
import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from torchcdk import pins
from torchcdk.bundling.toolchain import archives
from torchcdk.errors import BuildError

pytestmark = pytest.mark.usefixtures("empty_cache")
FILE = "sources-1.0.tar.gz"


@pytest.fixture
def pages(tmp_path, monkeypatch):
    """What an index that asks for a password serves. pip's own file names it."""
    pages = {
        "/simple/sources/": f'<a href="../../files/{FILE}">{FILE}</a>'.encode(),
        f"/files/{FILE}": b"whole",
    }

    class Index(BaseHTTPRequestHandler):
        def do_GET(self):
            known = self.headers["Authorization"] == f"Basic {base64.b64encode(b'me:pw').decode()}"
            self.send_response(200 if known and self.path in pages else 404)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(pages.get(self.path, b""))

    with HTTPServer(("127.0.0.1", 0), Index) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        index = f"http://me:pw@127.0.0.1:{server.server_port}/simple"
        (tmp_path / "pip.conf").write_text(f"[download]\nindex-url = {index}\n")
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        pin = pins.Pin(FILE, hashlib.sha256(b"whole").hexdigest())
        monkeypatch.setattr(pins, "AWS_LAMBDA_SOURCES", pin)
        yield pages
        server.shutdown()


def test_the_pinned_file_is_fetched_once(pages):
    assert archives.fetch_aws_lambda_sources().read_bytes() == b"whole"
    pages.clear()
    assert archives.fetch_aws_lambda_sources().read_bytes() == b"whole"


@pytest.mark.parametrize(
    ("page", "cause"), [(f"/files/{FILE}", "not the pinned one"), ("/simple/sources/", "not list")]
)
def test_another_file_is_refused(pages, page, cause):
    pages[page] = b"other"
    with pytest.raises(BuildError, match=cause):
        archives.fetch_aws_lambda_sources()
