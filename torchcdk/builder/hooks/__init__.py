"""The builder's side of Python hooks: their Python, their wheels, their trial and their check."""

import tempfile
from pathlib import Path

from torchcdk.builder.hooks.check import check_hooks
from torchcdk.builder.hooks.files import add_hook_files
from torchcdk.builder.hooks.runtime import add_python, add_wheels
from torchcdk.builder.job import (
    ARTIFACT,
    HookCheckJob,
    HookFilesJob,
    HooksJob,
    Report,
    WheelsJob,
)
from torchcdk.zips import write_zip


def carry_out_for_hooks(job: HooksJob, out: Path) -> Report:
    if isinstance(job, HookCheckJob):
        return check_hooks(job)
    if isinstance(job, HookFilesJob):
        return add_hook_files(job, out)
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(job, WheelsJob):
            add_wheels(job, Path(folder))
        else:
            add_python(Path(folder))
        write_zip(Path(folder), out / ARTIFACT)
    return Report()
