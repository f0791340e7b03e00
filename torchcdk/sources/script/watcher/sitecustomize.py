"""Logs what this process asks of files, variables, packages and the network: a JSON list a line.

Python imports it at its start. A child may be any Python, so it uses only the standard library.
"""

from __future__ import annotations

import functools
import importlib.machinery
import importlib.util
import json
import os
import re
import site
import sys
import sysconfig
from contextlib import suppress
from typing import Any

_LOG = os.environ.get("TORCHCDK_WATCH_LOG", "")
_STANDARD = (sysconfig.get_path("stdlib") + os.sep, "<frozen")
_INSTALLED = (*site.getsitepackages(), site.getusersitepackages())
_HERE = __file__.rpartition(os.sep)[0]
_OWN = __file__.rsplit(os.sep, 4)[0]
_LIBRARIES = tuple(
    folder + os.sep
    for folder in (*_INSTALLED, _OWN, sysconfig.get_path("stdlib"))
    if folder != sys.prefix
)

# These hand a path to native code, which raises no audit event.
_NATIVE_READERS = {
    "cv2": ["imread", "dnn.readNet"],
    "h5py": ["File.__init__"],
    "onnxruntime": ["InferenceSession.__init__"],
    "pyarrow.parquet": ["read_table", "ParquetFile.__init__"],
    "safetensors": ["safe_open"],
    "tokenizers": ["Tokenizer.from_file"],
    "torch": ["from_file", "export.load"],
}
_COMMANDS = {"subprocess.Popen": 1, "os.system": 0, "os.exec": 1, "os.posix_spawn": 1}
_LOOK_UPS = ("socket.getaddrinfo", "socket.gethostbyname")
# What `multiprocessing` and the system's log listen on.
_OWN_SOCKET = re.compile(r"pymp-|^\0|^/dev/log$")

_stat = os.stat
_logged: set[tuple[str, str]] = set()


def _log(kind: str, name: str, *details: int) -> None:
    if (kind, name) not in _logged:
        _logged.add((kind, name))
        with open(_LOG, "ab", buffering=0) as log:  # noqa: PTH123
            log.write(json.dumps([kind, name, *details]).encode() + b"\n")


def _file(kind: str, given: Any) -> None:
    if not isinstance(given, (str, bytes, os.PathLike)):
        return
    with suppress(OSError, ValueError):
        path = os.fsdecode(given)
        if re.match(r"(?!file:)\w\w+://", path):  # A native reader may take an address.
            _log("connected", "")
            return
        path = path if os.path.isabs(path) else os.path.join(os.getcwd(), path)  # noqa: PTH109, PTH117, PTH118
        if path.endswith(".pyc"):
            path = importlib.util.source_from_cache(path)
        if path == _LOG or path.startswith(_LIBRARIES) or (kind, path) in _logged:
            return
        try:
            _log(kind, path, _stat(path).st_mtime_ns)
        except (FileNotFoundError, NotADirectoryError):
            _log(kind, path)


def _asked_by_user() -> bool:
    """Whether the nearest caller outside the standard library is the user's own code."""
    frame: Any = sys._getframe(2)
    while frame:
        name = frame.f_code.co_filename
        if "importlib" in name:
            return False
        if name != __file__ and (name.startswith(_INSTALLED) or not name.startswith(_STANDARD)):
            return not name.startswith(_LIBRARIES)
        frame = frame.f_back
    return False


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        path, _, flags = arguments
        _file("wrote" if flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL) else "read", path)
        if flags & os.O_RDWR:
            _file("wrote", path)
    elif event in ("os.listdir", "os.scandir"):
        # An import lists the script's folder, most of which has no bearing on the model.
        if "importlib" not in sys._getframe(1).f_code.co_filename:
            _file("listed", arguments[0] or ".")
    elif event in ("tempfile.mkstemp", "tempfile.mkdtemp"):
        _file("temporary", arguments[0])
    elif event == "os.rename":
        _file("wrote", arguments[1])
    elif event == "sqlite3.connect":
        _file("read", arguments[0])
        _file("wrote", arguments[0])
    elif event == "ctypes.dlopen":
        _file("read", arguments[0])
    elif event in _COMMANDS:
        folder = arguments[2] if event == "subprocess.Popen" else None
        _command(arguments[_COMMANDS[event]], os.fsdecode(folder or "."))
        _started(event, arguments)
    elif _reaches_out(event, arguments):
        _log("connected", "")


def _reaches_out(event: str, arguments: tuple[Any, ...]) -> bool:
    """An attempt counts, since a script that falls back on an old copy should try again."""
    if event == "ctypes.dlsym":
        return arguments[1] in ("connect", "curl_easy_perform")
    if event in _LOOK_UPS:
        return arguments[0] not in (None, "", "localhost", sys.modules["_socket"].gethostname())
    if event not in ("socket.connect", "socket.sendto"):
        return False
    if isinstance(arguments[1], (str, bytes)):
        return not _OWN_SOCKET.search(os.fsdecode(arguments[1]))
    return "socketpair" not in sys._getframe(2).f_code.co_name  # Windows makes one over loopback.


def _started(event: str, arguments: tuple[Any, ...]) -> None:
    command = arguments[_COMMANDS[event]]
    words = command if isinstance(command, (list, tuple)) else ["sh", "-c", command]
    given = None if event == "os.system" else arguments[-1]
    is_watched = given is None or (
        "TORCHCDK_WATCH_LOG" in given and _HERE in given.get("PYTHONPATH", "")
    )
    started = {
        "words": list(map(os.fsdecode, words)),
        "by_user": _asked_by_user(),
        "is_watched": is_watched,
    }
    _log("started", json.dumps(started))


def _command(command: Any, folder: str) -> None:
    """A program that is not Python is taken to read the files that its command line names."""
    for word in map(os.fsdecode, command if isinstance(command, (list, tuple)) else [command]):
        for part in {word, *re.split(r"""[\s=<>|;&'"]+""", word)}:
            with suppress(OSError, ValueError):
                _stat(path := os.path.join(folder, part))  # noqa: PTH118
                _file("read", path)


def _watched_stat(path: Any, **options: Any) -> os.stat_result:
    """Code looks for a file before it chooses one, and before it hands one to native code."""
    if options.get("dir_fd") is None:
        _file("read", path)
        caller = sys._getframe(1)
        if caller.f_code.co_name == "stat" and caller.f_back:  # pathlib's
            caller = caller.f_back
        code = caller.f_code
        is_direct = not code.co_filename.startswith((*_STANDARD, *_LIBRARIES))
        if is_direct or (code.co_name in ("getmtime", "getctime") and _asked_by_user()):
            _file("dated", path)
    return _stat(path, **options)


def _watch_variables() -> None:
    kind: Any = type(os.environ)
    get = kind.__getitem__

    def note(name: Any) -> bool:
        # A library that is told to stay offline may connect once it is not.
        if isinstance(name, str) and (name.endswith("_OFFLINE") or _asked_by_user()):
            _log("variable", name)
        return True

    def watched(self: Any, name: Any) -> Any:
        note(name)
        return get(self, name)

    # The mark of torch.compiler.assume_constant_result. A strict export cannot trace `note`.
    vars(note)["_dynamo_marked_constant"] = True
    kind.__getitem__ = watched


def _watch_reader(owner: Any, dotted: str) -> None:
    *parents, name = dotted.split(".")
    owner = functools.reduce(getattr, parents, owner)
    reader = getattr(owner, name)

    @functools.wraps(reader, updated=())
    def watched(*arguments: Any, **options: Any) -> Any:
        for given in (*arguments[:2], *options.values()):
            _file("read", given)
        return reader(*arguments, **options)

    setattr(owner, name, watched)


class _Finder:
    """Logs each import, and wraps a module's native readers as soon as it is there."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if path is None:
            _log("imported", name)
        found: Any = name in _NATIVE_READERS and importlib.machinery.PathFinder.find_spec(
            name, path
        )
        if not found or not isinstance(found.loader, importlib.machinery.SourceFileLoader):
            return None
        execute = found.loader.exec_module

        def execute_and_watch(module: Any) -> None:
            execute(module)
            for dotted in _NATIVE_READERS[name]:
                with suppress(AttributeError, TypeError):  # Releases differ.
                    _watch_reader(module, dotted)

        vars(found.loader)["exec_module"] = execute_and_watch
        return found


def _run_hidden_sitecustomize() -> None:
    others = [folder for folder in sys.path if not __file__.startswith(folder + os.sep + __name__)]
    found = importlib.machinery.PathFinder.find_spec(__name__, others)
    if found and found.loader:
        found.loader.exec_module(importlib.util.module_from_spec(found))


if __name__ == "sitecustomize" and _LOG:
    _run_hidden_sitecustomize()
    _watched = functools.partial(_watched_stat)  # Like a builtin, it never becomes a method.
    for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if _stat in abilities:
            abilities.add(_watched)
    vars(os)["stat"] = _watched
    _watch_variables()
    for _folder in _INSTALLED:
        _log("packages", _folder)
    sys.meta_path.insert(0, _Finder())
    sys.addaudithook(_audit)
