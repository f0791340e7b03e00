"""Lambda's Runtime API on loopback, for running a `bootstrap` on this machine."""

import base64
import json
import os
import queue
import re
import signal
import subprocess
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from http.client import parse_headers
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

from torchcdk.errors import FunctionDied

Payload = bytes | Mapping[str, Any]
ChunkSink = Callable[[bytes], object]

_ARN = "arn:aws:lambda:us-east-1:000000000000:function:local"
_STREAMING_ALIAS = "stream"
_ERROR_TYPE = "Lambda-Runtime-Function-Error-Type"


@dataclass(frozen=True)
class Answer:
    body: bytes
    failed: bool
    """Whether it is a function error, with `errorType` and `errorMessage`."""
    seconds: float
    reason: str = ""
    """What the runtime told Lambda of that error, such as `Function.InvalidInput`."""
    first_seconds: float | None = None
    """Until its first chunk, if it was streamed."""

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass(frozen=True)
class Event:
    """Something that the runtime did: next, chunk, response, error, init/error, or exit."""

    kind: str
    body: bytes = b""
    at: float = 0.0
    reason: str = ""


def encode(payload: Payload) -> bytes:
    return payload if isinstance(payload, bytes) else json.dumps(payload).encode()


class RuntimeApi(ThreadingHTTPServer):
    """Hands out what is put in `invocations`, and reports each call in `events`."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Routes)
        self.invocations: queue.SimpleQueue[tuple[bytes, float, str] | None] = queue.SimpleQueue()
        self.events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self.address = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A runtime that is stopped mid-call is reported by its exit."""

    def close(self) -> None:
        self.invocations.put(None)
        self.shutdown()
        self.server_close()


class _Routes(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: RuntimeApi

    def do_GET(self) -> None:
        self.server.events.put(Event("next", at=time.perf_counter()))
        if (invocation := self.server.invocations.get()) is None:
            self.close_connection = True
            return
        payload, deadline, arn = invocation
        self.send_response_only(200)
        self.send_header("Lambda-Runtime-Aws-Request-Id", str(uuid.uuid4()))
        self.send_header("Lambda-Runtime-Deadline-Ms", str(int(deadline * 1000)))
        self.send_header("Lambda-Runtime-Invoked-Function-Arn", arn)
        self.send_header("Content-Type", "application/json")
        self._finish(payload)

    def do_POST(self) -> None:
        kind = "init/error" if self.path.endswith("/init/error") else self.path.rpartition("/")[2]
        reason = self.headers.get(_ERROR_TYPE, "")
        if self.headers.get("Transfer-Encoding") == "chunked":
            body = self._read_chunks()
            trailers = parse_headers(self.rfile)
            if _ERROR_TYPE in trailers:
                kind, reason = "error", trailers[_ERROR_TYPE]
                body = base64.b64decode(trailers.get("Lambda-Runtime-Function-Error-Body", ""))
        else:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.events.put(Event(kind, body, time.perf_counter(), reason))
        self.send_response_only(202)
        self._finish(b"")

    def _read_chunks(self) -> bytes:
        streams = self.headers.get("Lambda-Runtime-Function-Response-Mode") == "streaming"
        chunks = []
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            chunks.append(self.rfile.read(size + 2)[:size])
            if streams:
                self.server.events.put(Event("chunk", chunks[-1], time.perf_counter()))
        return b"".join(chunks)

    def _finish(self, body: bytes) -> None:
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class FunctionProcess:
    """A runtime's process and the API that feeds it. It starts at once, with only `env`."""

    def __init__(
        self, command: Sequence[str], env: Mapping[str, str], cwd: Path | None = None
    ) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
        self._api = RuntimeApi()
        self._waiting = False
        self._death: FunctionDied | None = None
        self._started_at = time.perf_counter()
        self.cold_seconds = 0.0
        """From the start of the process to its first answer, once there is one."""
        self._process = subprocess.Popen(
            command,
            env={
                "TORCHCDK_STREAMING_URLS": _STREAMING_ALIAS,
                **env,
                "AWS_LAMBDA_RUNTIME_API": self._api.address,
            },
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=subprocess.STDOUT,
        )
        self.pid = self._process.pid
        threading.Thread(target=self._watch, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def log(self) -> str:
        file = self._log.fileno()
        return os.pread(file, os.fstat(file).st_size, 0).decode(errors="replace")

    @property
    def peak_memory_bytes(self) -> int:
        """With that of its hooks' Python, and without the files that it has written to /tmp."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        for file in Path("/proc").glob("[0-9]*/status"):
            with suppress(OSError):  # a process may end at any time
                other = file.read_text(errors="replace")
                status += other * (f"\nPPid:\t{self.pid}\n" in other)
        return 1024 * sum(map(int, re.findall(r"VmHWM:\s*(\d+)", status)))

    def wait_until_ready(self, timeout: float = 120.0) -> None:
        """Waits until the runtime asks for an invocation."""
        while not self._waiting:
            self._waiting = self._next_event(timeout).kind == "next"

    def invoke(
        self, payload: Payload, timeout: float = 30.0, on_chunk: ChunkSink | None = None
    ) -> Answer:
        """Raises FunctionDied if the function cannot start, exits or times out.

        With `on_chunk`, it is called as an alias whose URL streams. That takes each chunk of a
        streamed response, and the answer is all of them, or the error in its trailers.
        """
        body = encode(payload)
        self.wait_until_ready()
        self._waiting = False
        start = time.perf_counter()
        arn = f"{_ARN}:{_STREAMING_ALIAS}" if on_chunk else _ARN
        self._api.invocations.put((body, time.time() + timeout, arn))
        first = None
        while (event := self._next_event(timeout, time.perf_counter() - start)).kind == "chunk":
            first = first or event.at - start
            if on_chunk:
                on_chunk(event.body)
        self.cold_seconds = self.cold_seconds or event.at - self._started_at
        # As on Lambda, an invocation lasts until the next is asked for, so its log is whole.
        # If the runtime dies first, the answer stands and the next call reports the death.
        with suppress(FunctionDied):
            self.wait_until_ready(timeout)
        return Answer(event.body, event.kind != "response", event.at - start, event.reason, first)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._api.close()
        self._log.close()

    def _watch(self) -> None:
        self._process.wait()
        self._api.events.put(Event("exit"))

    def _next_event(self, timeout: float, spent: float = 0.0) -> Event:
        if self._death is None:
            try:
                event = self._api.events.get(timeout=max(timeout - spent, 0))
            except queue.Empty:
                self._process.kill()
                event = Event("timeout")
            if event.kind in ("next", "chunk", "response", "error"):
                return event
            self._death = FunctionDied(self._cause(event, timeout))
            if event.kind == "exit" and self._process.returncode < 0:
                self._death.signal = -self._process.returncode
        raise self._death

    def _cause(self, event: Event, timeout: float) -> str:
        if event.kind == "timeout":
            return f"The function timed out after {timeout:g} s."
        if event.kind == "init/error":
            return f"The function cannot start. {json.loads(event.body).get('errorMessage')}"
        status = self._process.returncode
        how = f"was ended by {signal.Signals(-status).name}" if status < 0 else f"exited ({status})"
        return f"The function {how}.\n{self.log[-3000:]}".strip()
