"""`torchcdk serve`"""

import argparse
import contextlib
import os

from torchcdk.cli.options import (
    Subparsers,
    add_build_options,
    add_command,
    add_settings,
    build_options,
)


def register(subparsers: Subparsers) -> None:
    parser = add_command(
        subparsers, "serve", "run the real function on loopback, with a page to try it on"
    )
    add_settings(parser)
    add_build_options(parser, package=True)
    parser.add_argument(
        "--port", type=_port, default=8080, metavar="N", help="0 takes any free one (default: 8080)"
    )


def run(options: argparse.Namespace) -> None:
    from torchcdk.bundling import build_package
    from torchcdk.cli.sources import load_arguments
    from torchcdk.local import start_package
    from torchcdk.local.page import page
    from torchcdk.local.serve import LocalServer, Supervisor
    from torchcdk.sources.opening import resolve

    spec = resolve(load_arguments(options.settings, options.source))
    with LocalServer(options.port) as server:
        package = build_package(spec, build_options(options, any_size=True))
        env = {name: value for name, value in os.environ.items() if name == "TORCHCDK_KEY_HASHES"}
        server.page = page(package.spec, needs_key=bool(env))
        with (
            Supervisor(lambda: start_package(package, env, options.bundling)) as supervisor,
            contextlib.suppress(KeyboardInterrupt),
        ):
            print(f"Serving on {server.url} (Ctrl+C stops)", flush=True)
            server.serve(supervisor)


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"expected a number from 0 to 65535, not {text!r}")
    return int(text)
