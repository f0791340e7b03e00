"""The `torchcdk` command."""

import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from torchcdk.cli.parser import parse
from torchcdk.errors import TorchCdkError
from torchcdk.progress import silence

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Gives the exit status: 2 for a wrong command line, 1 for any other failure."""
    try:
        options = parse(sys.argv[1:] if arguments is None else arguments)
        if options.silent:
            silence()
        with _stops_as_interrupts():
            status: int | None = import_module(f"torchcdk.cli.{options.command}").run(options)
        sys.stdout.flush()
    except TorchCdkError as error:
        return _fail(str(error))
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        path = error.filename2 or error.filename
        return _fail(f"{path}: {error.strerror}." if path else str(error))
    except KeyboardInterrupt:
        print("torchcdk: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    return status or 0


@contextmanager
def _stops_as_interrupts() -> Iterator[None]:
    """`kill` and a closed terminal clean up as Ctrl-C does. What `nohup` ignores stays ignored."""
    stops = [
        stop
        for stop in signal.Signals
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) is signal.SIG_DFL
    ]
    for stop in stops:
        signal.signal(stop, signal.default_int_handler)
    try:
        yield
    finally:
        for stop in stops:
            signal.signal(stop, signal.SIG_DFL)


def _fail(message: str) -> int:
    print(f"torchcdk: error: {message}", file=sys.stderr)
    return 1
