"""Gives the builder its orders."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TypeVar

from torchcdk.builder.job import MISFIT, SHORTAGE, Report, Result
from torchcdk.bundling.options import BuilderOptions
from torchcdk.bundling.toolchain.install import install_toolchain
from torchcdk.bundling.toolchain.routes import Route, choose_route, run_in
from torchcdk.cache.files import write_tree
from torchcdk.cache.keys import digest, key_of, python_sources
from torchcdk.cache.store import cached, scratch_folder
from torchcdk.errors import BuildError
from torchcdk.progress import step
from torchcdk.target import TARGET

R = TypeVar("R", bound=Report)


class Builder:
    """Nothing is looked for, downloaded or started until it is needed."""

    def __init__(self, options: BuilderOptions) -> None:
        self.options = options

    @cached_property
    def route(self) -> Route:
        return choose_route(self.options)

    @cached_property
    def prefix(self) -> PurePosixPath:
        """Where the pinned toolchain lies, as the builder sees it."""
        return install_toolchain(self.route)

    def python(self) -> tuple[list[str], dict[str, str]]:
        """The builder's `python -m` and its environment, with this release's code on its path."""
        tools = self.prefix / "bin"
        code = cached(
            key_of("code", digest(python_sources())),
            lambda entry: write_tree(python_sources(), entry / "torchcdk"),
        )
        return [str(tools / "python"), "-P", "-s", "-m"], {
            "CXX": str(tools / f"{TARGET.triple}-g++"),
            "HOME": str(self.prefix.parent),
            "LANG": "C.UTF-8",
            # The torch wheel would otherwise take the system's libstdc++, if there is one.
            "LD_LIBRARY_PATH": str(self.prefix / "lib"),
            "ORT_DISABLE_TELEMETRY": "1",
            "PATH": f"{tools}:/usr/bin:/bin",
            "PYTHONPATH": str(self.route.inside(code)),
            "PYTHONPYCACHEPREFIX": str(self.prefix.parent / "bytecode"),
            "TORCHINDUCTOR_CACHE_DIR": str(self.prefix.parent / "inductor"),
        }

    def order(self, title: str, job: Mapping[str, object], out: Path, report: type[R]) -> R:
        """Has a job of builder/job.py done. What it makes goes into `out`, even if it fails.

        The job is given as plain fields, since its paths are the builder's and not this host's.
        """
        python, env = self.python()
        with scratch_folder() as folder:
            order = folder / "order.json"
            (folder / "out").mkdir()
            order.write_text(json.dumps({"job": job}, default=str))
            command = [*python, "torchcdk.builder", str(self.route.inside(order))]
            with self._blaming_the_disk(folder, out):
                with step(f"{title} {self.route.name}") as update:
                    run_in(self.route, command, env, update)
                result = Result.model_validate_json((folder / "result.json").read_bytes())
                for made in (folder / "out").iterdir():
                    made.rename(out / made.name)
                if result.error:
                    raise BuildError(result.error)
        return report.model_validate_json(result.report)

    @contextmanager
    def _blaming_the_disk(self, folder: Path, out: Path) -> Iterator[None]:
        try:
            yield
        except BuildError as error:
            if (out / MISFIT).exists() or not (folder / SHORTAGE).exists():
                raise
            raise BuildError(
                f"The builder {self.route.name} {(folder / SHORTAGE).read_text('utf-8')}. "
                f"Free some space, and build again. It failed with this:\n{error}"
            ) from None
