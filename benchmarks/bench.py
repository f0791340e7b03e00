"""Builds and unpacks the functions that the workloads race."""

import hashlib
import json
import os
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from zipfile import ZipFile

from benchmarks.race import Contender, lambda_cpu
from torchcdk.bundling import build_models
from torchcdk.bundling.options import BuilderOptions, BuildOptions
from torchcdk.bundling.results import Artifact, FunctionCode, FunctionPackage
from torchcdk.sources.opening import load_spec, load_specs

ROOT = Path(__file__).resolve().parent.parent
LABELS = ROOT / "model_build" / "resnet18" / "labels.txt"
RIVAL_PACKAGES = ("awslambdaric", "numpy", "numpy.libs", "PIL", "pillow.libs")


@dataclass(frozen=True)
class Bench:
    work: Path
    """Keeps models and unpacked functions from one run to the next."""
    quick: bool = False

    def rounds(self, usual: int) -> int:
        return max(1, usual // 7) if self.quick else usual

    @cached_property
    def models(self) -> Path:
        scripts = (ROOT / "benchmarks/model_files.py", ROOT / "model_build/resnet18/export.py")
        key = hashlib.sha256(b"".join(script.read_bytes() for script in scripts)).hexdigest()
        # A pre-optimised model answers wrongly on another class of CPU than the one it was made on.
        cpu = lambda_cpu()
        folder = self.work / f"models-{'own' if cpu is None else 'lambda'}-cpu-{key[:12]}"
        if not (folder / "done").exists():
            folder.mkdir(parents=True, exist_ok=True)
            command = [sys.executable, "-W", "ignore", "-m", "benchmarks.model_files", str(folder)]
            subprocess.run(command, cwd=ROOT, env=os.environ | (cpu or {}), check=True)
            (folder / "done").touch()
        return folder

    def settings(self, **keys: object) -> Path:
        """A settings file beside the models. JSON is YAML too."""
        text = json.dumps(keys, default=str)
        path = self.models / f"{hashlib.sha256(text.encode()).hexdigest()[:12]}.yaml"
        path.write_text(text, encoding="utf-8")
        return path

    def repository(
        self, shipped: Path, quantize: str, tolerance: float = 0.005, **keys: object
    ) -> Contender:
        """One of the app's repositories, in another precision than its own settings give."""
        source = load_spec(shipped).remote_source
        settings = self.settings(source=source, quantize=quantize, **keys)
        return self.native(on_onnxruntime(quantize), settings, tolerance=tolerance)

    def native(
        self, name: str, settings: Path, *, tolerance: float = 0.005, handler: Path | None = None
    ) -> Contender:
        """The very zips that a deploy would upload."""
        package = package_of(settings, handler)
        task, layer = self._unpacked(package.function), self._unpacked(package.layer)
        return Contender(
            name=f"torchcdk, {name}",
            command=[str(task / "bootstrap")],
            folder=task,
            env={
                "LAMBDA_TASK_ROOT": str(task),
                "TORCHCDK_LAYER_DIR": str(layer),
                "TORCHCDK_PUBLIC": "1",
            },
            files=[task, layer],
            fetched_mb=package.fetched_bytes / 1e6,
            tolerance=tolerance,
        )

    def _unpacked(self, artifact: Artifact | FunctionCode) -> Path:
        folder = self.work / "unpacked" / artifact.key
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            with ZipFile(artifact.path) as archive:
                for entry in archive.infolist():
                    Path(archive.extract(entry, partial)).chmod(0o755)
            partial.rename(folder)
        return folder


def on_onnxruntime(quantize: str) -> str:
    return f"onnxruntime {quantize}".replace("none", "float")


def package_of(settings: Path, handler: Path | None = None) -> FunctionPackage:
    builder = BuilderOptions(bundling="local")
    options = BuildOptions(builder=builder, handler_dir=handler, any_size=True)
    return build_models(load_specs(settings), options)


def rival(
    name: str, handler: str, model: Path, *, tolerance: float = 0.005, **env: str
) -> Contender:
    """One of the handlers in `rivals`, on AWS's own runtime client."""
    engine = "torch" if handler.startswith("torch") else "onnxruntime"
    site = Path(sysconfig.get_path("platlib"))
    return Contender(
        name=f"Python, {name}",
        command=[sys.executable, "-m", "awslambdaric", f"rivals.{handler}.handler"],
        folder=ROOT / "benchmarks",
        env={"MODEL": str(model), "LABELS": str(LABELS), "ORT_DISABLE_TELEMETRY": "1", **env},
        files=[model, *(site / package for package in (engine, *RIVAL_PACKAGES))],
        tolerance=tolerance,
    )


def shipped_model(function: Contender) -> Path:
    """The model file that one of our functions in float runs, on the CPU that it sees."""
    manifest = next(Path(function.env["TORCHCDK_LAYER_DIR"]).glob("*.json"))
    tuned = json.loads(manifest.read_text(encoding="utf-8"))["tuned"]
    return (
        manifest.with_name(tuned["file"])
        if tuned and lambda_cpu() is not None
        else manifest.with_suffix("")
    )
