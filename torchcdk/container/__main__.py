"""Carries out one order: `python -m torchcdk.container ORDER.json`."""

import os
import signal
import sys
import tempfile
from pathlib import Path

from torchcdk.container.archive import write_zip
from torchcdk.container.job import FunctionJob, LayerJob, LayerReport, Order, Result, StartJob
from torchcdk.errors import TorchCdkError


def carry_out(job: LayerJob | FunctionJob | StartJob, artifact: Path) -> LayerReport:
    # Each kind of job imports its own libraries, since torch alone takes seconds.
    if isinstance(job, StartJob):
        from torchcdk.container.start import start_once

        return start_once(job)
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(job, LayerJob):
            from torchcdk.container.model import build_layer

            report = build_layer(job, Path(folder))
        else:
            from torchcdk.container.function import build_function

            report = LayerReport(lines=build_function(job, Path(folder)))
        write_zip(Path(folder), artifact)
    return report


def main(order: Path) -> None:
    folder = order.parent
    try:
        job = Order.model_validate_json(order.read_bytes()).job
        result = Result(report=carry_out(job, folder / "artifact.zip"))
    except TorchCdkError as error:
        result = Result(error=str(error))
    (folder / "result.json").write_text(result.model_dump_json())
    if os.geteuid() == 0:
        # A container's root would leave files that the user cannot change.
        owner = folder.stat()
        for file in (*folder.glob("artifact.zip"), folder / "result.json"):
            if file.stat().st_uid != owner.st_uid:
                os.chown(file, owner.st_uid, owner.st_gid)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up
    main(Path(sys.argv[1]))
