"""`serve`'s page in a real Chromium, for the tests and the README's screenshot."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

from torchcdk.bundling.results import FunctionPackage
from torchcdk.local import start_package
from torchcdk.local.page import pages
from torchcdk.local.serve import LocalServer
from torchcdk.local.supervisor import Supervisor
from torchcdk.tasks import TASKS

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium(*flags: str) -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@contextmanager
def served(package: FunctionPackage) -> Iterator[str]:
    """Gives the page's address."""
    streams = any(TASKS[model.spec.task].streams for model in package.models)
    supervisor = Supervisor(lambda: start_package(package), streams=streams)
    with LocalServer(0) as server, supervisor:
        server.pages = pages(package, needs_key=False)
        threading.Thread(target=server.serve, args=(supervisor,), daemon=True).start()
        try:
            yield server.url
        finally:
            server.shutdown()
