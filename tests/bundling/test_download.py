import hashlib
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme

from torchcdk.bundling.toolchain import download as module
from torchcdk.bundling.toolchain.download import download
from torchcdk.errors import BuildError

SHA256 = hashlib.sha256(b"whole").hexdigest()


@pytest.fixture
def serve(monkeypatch):
    """Serves the given (status, body) replies in turn, each said to be five bytes long."""
    monkeypatch.setattr(module.time, "sleep", lambda seconds: None)
    replies = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = replies.pop(0)
            self.send_response_only(status)
            self.send_header("Content-Length", "5")
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))

        def url_of(*given, tls=None):
            replies.extend(given)
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            thread.start()
            return f"{'https' if tls else 'http'}://user:secret@127.0.0.1:{server.server_port}/file"

        yield url_of
        server.shutdown()


def test_a_cut_or_damaged_download_is_tried_again(serve, tmp_path):
    (file := tmp_path / "file").write_bytes(b"rotted on disk")
    download(serve((200, b"wh"), (200, b"whale"), (200, b"whole")), file, SHA256)
    assert file.read_bytes() == b"whole"


@pytest.mark.parametrize(
    ("replies", "cause"), [([(200, b"whale")] * 3, "SHA-256"), ([(404, b"nope!")], "answered 404")]
)
def test_a_failed_download_names_its_cause_and_leaves_nothing(serve, tmp_path, replies, cause):
    with pytest.raises(BuildError, match=cause) as raised:
        download(serve(*replies), tmp_path / "file", SHA256)
    assert "secret" not in str(raised.value)
    assert not list(tmp_path.iterdir())


def test_a_companys_certificate_is_trusted_once_it_is_named(serve, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    url = serve((200, b"whole"), tls=tls)
    with pytest.raises(BuildError, match="certificate"):
        download(url, tmp_path / "file", SHA256)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    download(url, tmp_path / "file", SHA256)
    assert (tmp_path / "file").read_bytes() == b"whole"


def test_a_proxy_is_asked(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("http_proxy", serve((200, b"whole")).removesuffix("/file"))
    monkeypatch.setenv("no_proxy", "")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        download(f"http://127.0.0.1:{deaf.getsockname()[1]}/file", tmp_path / "file", SHA256)
    assert (tmp_path / "file").read_bytes() == b"whole"
