"""Runs the user's own Python, in a process of its own and with the user's own torch."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

from torchcdk.build.progress import step
from torchcdk.errors import BuildError
from torchcdk.spec import Frozen, Spec

_SHOWN_LINES = 25
_PACKAGE_PARENT = Path(__file__).parents[2]

REFUSED = 3
"""The status with which `torchcdk.build.eager` leaves a message for the user."""


class EagerJob(Frozen):
    """Make a class and its weights into a model that needs no Python."""

    spec: Spec
    model_file: Path
    weights: Path
    model: Path
    message: Path
    """Gets a line for the build's report, or the refusal."""
    compiled: bool
    """Prefer an exported program, which the builder compiles."""


def run_export(script: Path, folder: Path) -> Path:
    model = folder / "model.pt2"  # torch.export insists on the suffix; no other saver minds it
    with step(f"Running {script.name}"):
        result = _python([str(script), str(model)], script.parent)
        if result.returncode:
            raise _failure(f"The export script {script}", result)
    if not model.is_file():
        raise BuildError(
            f"The export script {script} wrote no model. "
            "It must save one to the path that it is given, sys.argv[1]."
        )
    return model.rename(folder / f"{script.stem}-output")


def run_model_file(job: EagerJob) -> str:
    """Writes `job.model`, and gives a line for the build's report."""
    request = job.message.with_suffix(".json")
    request.write_text(job.model_dump_json(), encoding="utf-8")
    with step(f"Loading the weights into {job.model_file.name}"):
        result = _python(["-m", "torchcdk.build.eager", str(request)], _PACKAGE_PARENT)
        if result.returncode not in (0, REFUSED) or not job.message.exists():
            raise _failure(f"The model file {job.model_file.name}", result)
        message = job.message.read_text(encoding="utf-8")
        if result.returncode:
            raise BuildError(message)
    return message


def _python(arguments: list[str], folder: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [sys.executable, "-B", *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


def _failure(what: str, result: subprocess.CompletedProcess[str]) -> BuildError:
    lines = result.stdout.strip().splitlines()[-_SHOWN_LINES:]
    lines = [line for line in lines if line != "Traceback (most recent call last):"]
    message = f"{what} failed with status {result.returncode}."
    if lines:
        message += "\n" + textwrap.indent("\n".join(lines), "    ")
    if lines and lines[-1].startswith("ModuleNotFoundError"):
        message += f"\nInstall what it imports for the Python that runs it, {sys.executable}."
    return BuildError(message)
