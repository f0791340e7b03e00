"""The real binary, run on this machine."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from torchcdk.bundling.options import Bundling
from torchcdk.bundling.results import Package
from torchcdk.bundling.toolchain.routes import host_runs_functions
from torchcdk.local.container import ContainerFunction
from torchcdk.runtime_api import Answer, Payload
from torchcdk.sandbox import Sandbox
from torchcdk.target import TARGET


class LocalFunction:
    """Starts a function's zips: directly on x86-64 Linux, and in Docker elsewhere or on request.

    It answers one call at a time. Close it, or use it in a `with` block.
    """

    def __init__(
        self,
        function_zips: Path | Sequence[Path],
        layer_zip: Path | None,
        env: Mapping[str, str] | None = None,
        bundling: Bundling = "auto",
    ) -> None:
        native = bundling != "docker" and host_runs_functions()
        self._function = (Sandbox if native else ContainerFunction)(
            [function_zips] if isinstance(function_zips, Path) else function_zips,
            layer_zip,
            env or {},
        )

    @classmethod
    def of(
        cls, package: Package, env: Mapping[str, str] | None = None, bundling: Bundling = "auto"
    ) -> Self:
        """It has Lambda's default memory size, or more if the model needs that."""
        megabytes = max(TARGET.core_mb, 2 * (package.checked.peak_bytes or 0) >> 20)
        env = {"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(megabytes), **(env or {})}
        return cls(package.function.parts, package.layer.path, env, bundling)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def invoke(self, payload: Payload, timeout: float = 30.0) -> Answer:
        """Raises FunctionDied if the function cannot start, exits or times out."""
        return self._function.invoke(payload, timeout)

    def wait_until_ready(self, timeout: float = 120.0) -> None:
        self._function.wait_until_ready(timeout)

    def close(self) -> None:
        self._function.close()

    @property
    def log(self) -> str:
        return self._function.log

    @property
    def peak_memory_bytes(self) -> int:
        """The process's own, without the files that it has written to /tmp."""
        return self._function.peak_memory_bytes

    @property
    def cold_seconds(self) -> float:
        """From the start of the process to its first answer."""
        return self._function.cold_seconds

    @property
    def pid(self) -> int:
        return self._sandbox.pid

    @property
    def task_dir(self) -> Path:
        return self._sandbox.task_dir

    @property
    def layer_dir(self) -> Path:
        return self._sandbox.layer_dir

    @property
    def tmp_dir(self) -> Path:
        return self._sandbox.tmp_dir

    @property
    def _sandbox(self) -> Sandbox:
        if not isinstance(self._function, Sandbox):
            raise AttributeError("A function in Docker has no process or folder on this machine.")
        return self._function
