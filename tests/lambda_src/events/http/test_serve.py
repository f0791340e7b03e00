"""`torchcdk serve` and its HTTP."""

import io
import json
import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import boto3
import botocore.config
import numpy as np
import pytest

from tests.lambda_src.events.http.service import ROWS, curl, error_of, npy, scores_of
from torchcdk.local.serve import REQUEST_BYTES
from torchcdk.local.url_event import Response

COMMAND = [sys.executable, "-m", "torchcdk", "serve"]


def exchange(service, request):
    """Sends raw bytes, and reads until the server hangs up."""
    with socket.create_connection(("127.0.0.1", urlsplit(service.url).port), 30) as connection:
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read().decode()


@pytest.fixture
def interruptible():
    """A shell's background job ignores SIGINT, and would pass that on to its children."""
    original = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, original)


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_command_serves_until_it_is_stopped(table_settings, table_package, tmp_path, stop):
    command = [*COMMAND, table_settings, "--port", "0", "--bundling", "local"]
    scratch = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=scratch) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            assert json.loads(curl("-d", "1,2,3", url))["seen"] == [[1, 2, 3]]
            process.send_signal(stop)
            assert process.wait(timeout=60) == 0
        finally:
            process.terminate()
    assert not list(tmp_path.iterdir())


def test_a_port_in_use_is_one_sentence(table, table_settings):
    port = str(urlsplit(table.url).port)
    run = subprocess.run([*COMMAND, table_settings, "--port", port], capture_output=True, text=True)
    assert run.returncode in (1, 2)
    assert f"port {port}: it is in use" in run.stderr
    assert "Traceback" not in run.stderr


def test_sagemakers_client(table, table_model, monkeypatch):
    for name in "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE":
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    client = boto3.Session("test", "test", region_name="us-east-1").client(
        "sagemaker-runtime", endpoint_url=table.url, config=botocore.config.Config(proxies={})
    )
    reply = client.invoke_endpoint(
        EndpointName="any",
        Body=npy(ROWS),
        ContentType="application/x-npy",
        Accept="application/x-npy",
    )
    scores = np.load(io.BytesIO(reply["Body"].read()))
    np.testing.assert_allclose(scores, scores_of(table_model, ROWS), atol=1e-5)
    with pytest.raises(client.exceptions.ClientError) as refusal:
        client.invoke_endpoint(EndpointName="any", Body="1,2", ContentType="text/csv")
    assert refusal.value.response["ResponseMetadata"]["HTTPStatusCode"] == 400


def test_one_connection_carries_many_requests(table):
    replies = exchange(
        table,
        b"HEAD /ping HTTP/1.1\r\n\r\n"
        b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
        b"2;x=y\r\n1,\r\n3\r\n2,3\r\n0\r\nTrailer: 1\r\n\r\n"
        b"POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 5\r\n\r\n4,5,6",
    )
    assert re.findall(r"HTTP/1.1 (\d+)", replies) == ["405", "200", "100", "200"]
    assert re.findall(r'"seen":\[\[(.*?)\]', replies) == ["1,2,3", "4,5,6"]
    assert "MethodNotAllowed" not in replies


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: -1\r\n\r\n",
        b"Content-Length: 9\r\n\r\n1,2,3",
        b"Transfer-Encoding: chunked\r\n\r\n5\r\n1,2,3\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n5\r\n1,2,34\r\n0\r\n\r\n",
    ],
)
def test_a_body_that_is_cut_short_is_never_answered(table, rest):
    assert exchange(table, b"POST / HTTP/1.1\r\n" + rest).startswith("HTTP/1.1 400")


@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_a_foreign_host_name_gets_no_answer(table, method):
    def send(host):
        return table.client.request(method, "/", content="1,2,3", headers={"Host": host})

    for host in ("example.test", "localhost.example.test:8080", "localhost:1@example.test"):
        assert error_of(send(host)).startswith("403 Forbidden")
    assert send("LocalHost:9").json()["seen"] == [[1, 2, 3]]


def test_lambdas_size_limit(table):
    asking = f"POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {REQUEST_BYTES}\r\n\r\n"
    assert exchange(table, asking.encode()).startswith("HTTP/1.1 413")
    padded = b"1,2,3" + b" " * 5_000_000
    assert table.post(padded, "text/csv").json()["seen"] == [[1, 2, 3]]
    assert error_of(table.post(padded, "application/octet-stream")).startswith("413 TooLarge")
    assert error_of(table.post(iter([padded, padded]), "text/csv")).startswith("413 TooLarge")


def test_concurrent_callers_each_get_their_own_answer(table):
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda i: table.post(f"{i},0,0", "text/csv").json(), range(64))
    assert [reply["seen"][0][0] for reply in replies] == list(range(64))


def test_the_function_starts_again_after_it_dies(table):
    os.kill(table.supervisor.function.pid, signal.SIGKILL)
    assert error_of(table.post("1,2,3", "text/csv")).startswith("502 FunctionDied")
    assert table.post("1,2,3", "text/csv").json()["seen"] == [[1, 2, 3]]


def test_a_reply_with_no_status_is_the_body():
    response = Response.of_reply(b'{"label": 3}')
    assert (response.status, response.body) == (200, b'{"label": 3}')
