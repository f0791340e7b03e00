"""Runs a function's zips on this Linux machine, laid out as Lambda lays them out."""

import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from torchcdk.runtime_api import FunctionProcess
from torchcdk.target import TARGET


def unzip(archive: Path, folder: Path) -> None:
    """Keeps the executable bit, which `ZipFile.extractall` drops."""
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(archive) as opened:
        for member in opened.infolist():
            path = Path(opened.extract(member, folder))
            if member.external_attr >> 16 & 0o100:
                path.chmod(0o755)


class Sandbox(FunctionProcess):
    """The function gets a /tmp of its own, and none of the caller's environment or credentials."""

    def __init__(
        self,
        function_zips: Sequence[Path],
        layer_zip: Path | None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="torchcdk-")
        root = Path(self._folder.name)
        self.task_dir, self.layer_dir, self.tmp_dir = root / "task", root / "opt", root / "tmp"
        self.tmp_dir.mkdir()
        for part in function_zips:
            unzip(part, self.task_dir)
        if layer_zip:
            unzip(layer_zip, self.layer_dir)
        defaults = {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(TARGET.core_mb),
            "AWS_LAMBDA_FUNCTION_NAME": "local",
            "LAMBDA_TASK_ROOT": str(self.task_dir),
            "TMPDIR": str(self.tmp_dir),
            "TORCHCDK_LAYER_DIR": str(self.layer_dir),
            "TORCHCDK_PUBLIC": "1",  # its only caller is the program that started it
        }
        super().__init__(
            [str(self.task_dir / "bootstrap")], {**defaults, **(env or {})}, self.task_dir
        )

    def close(self) -> None:
        super().close()
        self._folder.cleanup()
