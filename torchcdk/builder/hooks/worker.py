"""Runs a file of hooks inside a function, for lambda_src/handler/hooks/worker.cpp.

It is shipped as the module `torchcdk_worker`. Each import here is paid at every cold start.
A message is one letter, the length of its body in four bytes, and that body:

    p  call `preprocess` with this JSON          r  the file is loaded
    q  the same, for a peer's route              s  the hook gave what it was given
    P  call `postprocess`, with the reply and    j  it gave this JSON
       the request, as marshal.h there has them  a  it gave the one input, as NPY
    v  it raised ValueError, with this message   f  it gave these fields: each a list that holds
    e  it failed, with this message                 its value, or nothing if that is as it was
    t  a traceback; another message follows
"""

from __future__ import annotations

import io
import json
import marshal
import os
import sys
from binascii import b2a_base64

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    Hook = Callable[..., Any]

_NAMES = ("preprocess", "postprocess")
_LOADERS = ("importlib._bootstrap", "importlib._bootstrap_external")
_LONGEST_MESSAGE = 1000
_LAMBDA_CERTIFICATES = "/etc/pki/tls/certs/ca-bundle.crt"


class Unfit(Exception):
    """A fault of the hooks that needs no traceback."""


def load(file: str, names: Sequence[str]) -> dict[str, Hook]:
    """Runs the file in its own folder, as `python FILE` there would, but under its own name."""
    from importlib.machinery import SourceFileLoader

    if os.path.exists(_LAMBDA_CERTIFICATES):  # noqa: PTH110
        os.environ.setdefault("SSL_CERT_FILE", _LAMBDA_CERTIFICATES)
    folder, name = os.path.split(file)
    os.chdir(folder)
    sys.path.insert(0, folder)
    sys.argv = [file]
    module = type(sys)(name.rpartition(".")[0])
    module.__file__ = file
    sys.modules.setdefault(module.__name__, module)
    SourceFileLoader(module.__name__, file).exec_module(module)
    for one in _NAMES:
        if callable(getattr(module, one, None)) != (one in names):
            raise Unfit(f"`{one}` must be a function that {name} defines, or imports by name.")
    return {one: getattr(module, one) for one in names}


def with_options(made: Any, given: Any, options: Sequence[str]) -> dict[str, Any]:
    """What `preprocess` made, with the task's options among those `given` that it has not set."""
    if not isinstance(made, dict):
        raise Unfit(f"it must return a dict, and not {type(made).__name__}")
    if "parameters" in made or not isinstance(given, dict):
        return made
    kept = {key: given[key] for key in options if key in given and key not in made}
    return made | {"parameters": kept} if kept else made


def _plain(value: Any) -> Any:
    """NumPy's arrays and numbers have `tolist`."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"JSON cannot hold a value of the type {type(value).__name__}")


def _plain_or_bytes(value: Any) -> Any:
    if isinstance(value, bytes | bytearray | memoryview):
        return {"b64": b2a_base64(value, newline=False).decode()}
    return _plain(value)


_read_json = json.JSONDecoder().raw_decode
request_text = json.JSONEncoder(ensure_ascii=False, default=_plain_or_bytes).encode
_any_text = json.JSONEncoder(ensure_ascii=False, default=_plain).encode
_finite_text = json.JSONEncoder(ensure_ascii=False, default=_plain, allow_nan=False).encode


def reply_text(value: Any) -> str:
    """NaN and infinity are null, as in every reply."""
    try:
        return _finite_text(value)
    except ValueError:
        return _finite_text(json.loads(_any_text(value), parse_constant=lambda _: None))


def _imprint(value: Any) -> bytes | None:
    """Equal only for equal values of the same types, and fifty times as quick to make as JSON."""
    try:
        return marshal.dumps(value, 2)
    except ValueError:
        return None


class _Worker:
    def __init__(self, channel: int, array_field: str, options: Sequence[str]) -> None:
        self._reader = io.BufferedReader(io.FileIO(channel, "r", closefd=False))
        self._channel = channel
        self._array_field, self._options = array_field, options
        self._process = os.getpid()
        self._is_in_hook = False

    def run(self, file: str, names: Sequence[str]) -> None:
        try:
            hooks = load(file, names)
        except BaseException as error:
            self._fail(b"e", f"{os.path.basename(file)} cannot be loaded: ", error)  # noqa: PTH119
            return
        self._send(b"r")
        while head := self._reader.read(5):
            body = self._reader.read(int.from_bytes(head[1:], "little"))
            name = _NAMES[head.startswith(b"P")]
            try:
                if name == "postprocess":
                    kind, body = self._postprocess(hooks[name], body)
                else:
                    kind, body = self._preprocess(hooks[name], body, head.startswith(b"q"))
            except BaseException as error:
                if self._is_in_hook and isinstance(error, ValueError):
                    self._fail(b"v", "", error)
                else:
                    self._fail(b"e", f"The hook {name} failed: ", error)
                self._is_in_hook = False
            else:
                self._send(kind, body)

    def _call(self, hook: Hook, *arguments: Any) -> Any:
        self._is_in_hook = True
        made = hook(*arguments)
        self._is_in_hook = False
        return made

    def _preprocess(self, hook: Hook, body: bytes, is_of_a_peer: bool) -> tuple[bytes, bytes]:
        request, _ = _read_json(body.decode())
        before = _imprint(request)
        made = self._call(hook, request)
        # A peer's caller has no fields of their own, so those at the top may be options too.
        given = (
            request | request.get("parameters", {}) if is_of_a_peer else request.get("parameters")
        )
        made = with_options(made, given, self._options)
        if _imprint(made) == before:
            return b"s", b""
        numpy = sys.modules.get("numpy")
        value: Any = made.get(self._array_field)
        if numpy and len(made) == 1 and type(value) is numpy.ndarray and value.dtype.kind in "biuf":
            numpy.save(file := io.BytesIO(), value)
            return b"a", file.getvalue()
        return b"j", request_text(made).encode()

    def _postprocess(self, hook: Hook, body: bytes) -> tuple[bytes, bytes]:
        reply, sent = marshal.loads(body)
        for key, value in reply.items():
            if type(value) is bytes:
                reply[key], _ = _read_json(value.decode())
        request, _ = _read_json(sent.decode())
        before = {key: _imprint(value) for key, value in reply.items()}
        made = self._call(hook, reply, request)
        if not isinstance(made, dict) or not made:
            return b"j", reply_text(made).encode()
        fields = {
            key: [] if key in before and _imprint(value) == before[key] else [value]
            for key, value in made.items()
        }
        if list(fields) == list(before) and not any(fields.values()):
            return b"s", b""
        return b"f", reply_text(fields).encode()

    def _fail(self, kind: bytes, opening: str, error: BaseException) -> None:
        if os.getpid() != self._process:
            os._exit(int(not isinstance(error, SystemExit) or bool(error.code)))
        self._send(b"t", traceback_of(error).encode(errors="replace"))
        is_plain = (kind == b"v" and str(error)) or isinstance(error, Unfit)
        message = str(error) if is_plain else f"{type(error).__name__}: {error}".removesuffix(": ")
        self._send(kind, (opening + message[:_LONGEST_MESSAGE]).encode(errors="replace"))

    def _send(self, kind: bytes, body: bytes = b"") -> None:
        if os.getpid() != self._process:
            os._exit(0)  # a hook has forked, and this is its copy
        unsent = kind + len(body).to_bytes(4, "little") + body
        while unsent:  # a signal may cut a write short
            unsent = unsent[os.write(self._channel, unsent) :]


def traceback_of(error: BaseException) -> str:
    """From the first frame that is the user's."""
    import traceback

    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "__main__", *_LOADERS):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


def serve() -> None:
    channel, file, names, array_field, options = sys.argv[1:]
    os.set_inheritable(int(channel), False)
    _Worker(int(channel), array_field, options.split(",")).run(file, names.split(","))
    os._exit(0)
