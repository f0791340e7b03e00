"""`torchcdk serve`"""

import argparse
import contextlib
import os

from torchcdk.bundling import build_models
from torchcdk.cli.sources import build_options, specs_of
from torchcdk.local import start_package
from torchcdk.local.page import pages
from torchcdk.local.serve import LocalServer
from torchcdk.local.supervisor import Supervisor
from torchcdk.tasks import TASKS


def run(options: argparse.Namespace) -> None:
    specs = specs_of(options.settings, options.source)
    with LocalServer(options.port) as server:
        package = build_models(specs, build_options(options, any_size=True))
        env = {name: value for name, value in os.environ.items() if name == "TORCHCDK_KEY_HASHES"}
        server.pages = pages(package, needs_key=bool(env))
        streams = any(TASKS[spec.task].streams for spec in specs)
        with (
            Supervisor(
                lambda: start_package(package, env, options.bundling), streams=streams
            ) as supervisor,
            contextlib.suppress(KeyboardInterrupt),
        ):
            print(f"Serving on {server.url} (Ctrl+C stops)", flush=True)
            server.serve(supervisor)
