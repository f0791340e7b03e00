"""The releases of the installed packages that the user's Python imported."""

import os
import platform
import re
import site
from collections.abc import Iterable
from importlib.metadata import Distribution, distributions
from typing import Self

from torchcdk.cache.files import hash_of
from torchcdk.spec import Frozen

_FIRST_NAMES = re.compile(r"^\w+(?=[/.])", re.MULTILINE)


class Packages(Frozen):
    python: str
    folders: tuple[str, ...]
    """Where the script and its children have their packages."""
    releases: dict[str, tuple[str, ...]]
    """For each top-level module. Empty if no package has it: installing one is a change too."""

    @classmethod
    def of(cls, modules: Iterable[str], folders: Iterable[str]) -> Self:
        found: dict[str, set[str]] = {module: set() for module in modules}
        theirs = tuple(sorted({*folders}))
        # This Python's own too, since it may be another than the one that ran the script.
        searched = {*theirs, *site.getsitepackages(), site.getusersitepackages()}
        searched.update(filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
        for package in distributions(path=list(searched)):
            if imported := _modules(package) & found.keys():
                release = _release(package)
                for module in imported:
                    found[module].add(release)
        releases = {module: tuple(sorted(each)) for module, each in found.items()}
        return cls(python=platform.python_version(), folders=theirs, releases=releases)

    @property
    def installed(self) -> set[str]:
        return {module for module, releases in self.releases.items() if releases}

    def are_unchanged(self) -> bool:
        return self == self.of(self.releases, self.folders)


def _modules(package: Distribution) -> set[str]:
    """`Distribution.files` would take seconds for a whole environment."""
    listed = (package.read_text("top_level.txt") or "").split()
    listed += _FIRST_NAMES.findall(package.read_text("RECORD") or "")
    return {*listed} or {str(package.name).replace("-", "_")}


def _release(package: Distribution) -> str:
    """What is installed from Git keeps its version from commit to commit."""
    origin = package.read_text("direct_url.json")  # It may hold a token.
    return f"{package.version} {hash_of(origin)}" if origin else str(package.version)
