"""Whether a run of the user's Python may have fetched something that no file shows.

Python's own sockets are in the watcher's log. Other programs and native code have to be judged.
"""

import json
import os
import re
import shlex
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath
from typing import Any

_POLL_SECONDS = 0.02
_ADDRESS = re.compile(r"\b(?:https?|ftps?|sftp|ssh|git|s3|gs|az|abfss?|hdfs)://")
_DOWNLOADERS = {
    *("aria2c", "aws", "az", "azcopy", "curl", "dvc", "gcloud", "git-lfs", "gsutil", "rclone"),
    *("rsync", "s5cmd", "scp", "sftp", "ssh", "wget"),
}
_LOCAL_PROGRAMS = {
    *("7z", "bunzip2", "bzip2", "gunzip", "gzip", "tar", "unzip", "xz", "zcat", "zip", "zstd"),
    *("cat", "chmod", "cp", "cut", "file", "grep", "head", "ln", "ls", "md5sum", "mkdir", "mv"),
    *("rm", "sed", "sha256sum", "sort", "tail", "touch", "tr", "wc", "which"),
    *("ldconfig", "lscpu", "nproc", "nvidia-smi", "sysctl", "uname", "ver"),
    *("[", "cd", "done", "echo", "fi", "for", "printf", "test", "true"),
}
_SHELLS = {"sh", "bash", "dash", "zsh", "cmd"}
_BEFORE_A_COMMAND = {"!", "do", "elif", "else", "if", "then"}
# These do all their talking in native code.
_NATIVE_CLIENTS = {
    *("adbc_driver_manager", "connectorx", "curl_cffi", "cx_Oracle", "mariadb", "MySQLdb"),
    *("obstore", "oracledb", "psycopg", "psycopg2", "pycurl", "pymssql", "pyodbc"),
}


def connection_in(events: Sequence[Sequence[Any]], *, installed: set[str]) -> str | None:
    """The first sign of one in the watcher's log, as a clause for the report."""
    for kind, name, *_ in events:
        if kind == "connected":
            return "opened a connection"
        if kind == "imported" and name in _NATIVE_CLIENTS & installed:
            return f"imported {name}, which opens connections"
        if kind == "started" and (program := _connecting_program(**json.loads(name))):
            return f"ran {program}, which may open a connection"
    return None


def _connecting_program(words: list[str], by_user: bool, is_watched: bool) -> str | None:
    """Libraries start compilers and the like, so only the user's own commands are distrusted."""
    for program, *arguments in _commands(words):
        name = _name(program)
        if name.startswith("python") and is_watched and not {"-I", "-E", "-S"} & {*arguments}:
            continue  # It keeps its own log.
        if name in _LOCAL_PROGRAMS:
            continue
        if by_user or name in _DOWNLOADERS or any(map(_ADDRESS.search, arguments)):
            return name
    return None


def _commands(words: list[str]) -> Iterator[list[str]]:
    if not (len(words) == 3 and _name(words[0]) in _SHELLS and words[1] in ("-c", "/c")):
        yield from filter(None, [words])
        return
    line = words[2].replace("\n", ";")
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        tokens = list(lexer)
    except ValueError:
        tokens = []
    if not tokens or "`" in line or "$(" in line:
        yield words
        return
    command: list[str] = []
    for token in (*tokens, ";"):
        if re.fullmatch(r"[;&|()]+|[<>]\(", token):
            yield from filter(None, [command])
            command = []
        elif command or not (token in _BEFORE_A_COMMAND or re.match(r"\w+=", token)):
            command.append(token)


def _name(program: str) -> str:
    return PureWindowsPath(program).name.lower().removesuffix(".exe")  # It takes either slash.


@contextmanager
def watching_sockets(process: int, log: Path) -> Iterator[None]:
    """Logs a TCP connection that the process or its children hold. Only Linux shows them.

    It looks now and then, which is enough for any download but one from this same machine.
    """
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_POLL_SECONDS):
            held = set(_sockets(process))
            if held and not held.isdisjoint(_connections(process)):
                with log.open("ab", buffering=0) as file:
                    file.write(b'["connected", ""]\n')
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _sockets(process: int) -> Iterator[str]:
    """Any of these files may go as it is read."""
    with suppress(OSError):
        for descriptor in Path(f"/proc/{process}/fd").iterdir():
            with suppress(OSError):
                if (target := os.readlink(descriptor)).startswith("socket:"):  # noqa: PTH115
                    yield target
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from _sockets(int(child))


def _connections(process: int) -> Iterator[str]:
    for table in ("tcp", "tcp6"):
        with suppress(OSError):
            for row in Path(f"/proc/{process}/net/{table}").read_text().splitlines()[1:]:
                _, _, peer, *_, inode = row.split()[:10]
                if not peer.endswith(":0000"):
                    yield f"socket:[{inode}]"
