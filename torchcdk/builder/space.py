"""Tells when a job's failure may come from a full disk.

The failure itself does not show it. ONNX Runtime says only that it cannot save, and torch aborts.
"""

import shutil
import tempfile
from pathlib import Path

from torchcdk.builder.job import SHORTAGE, CheckJob, Job, ModelJob

_BASE_BYTES = 500 << 20  # a function with libtorch unpacked
_COPIES = 5  # of the model: converted, rewritten, quantised, laid out and zipped


def note_shortage(job: Job, out: Path) -> None:
    """Leaves a sentence beside `out` if there is less room than the job may need."""
    free, folder = min((shutil.disk_usage(f).free, str(f)) for f in (tempfile.gettempdir(), out))
    if free < (needed := _BASE_BYTES + _COPIES * _model_bytes(job)):
        (out.parent / SHORTAGE).write_text(
            f"has {free >> 20} MB free in {folder}, and may need {needed >> 20} MB", "utf-8"
        )


def _model_bytes(job: Job) -> int:
    if isinstance(job, CheckJob):
        return job.layer_zip.stat().st_size
    if isinstance(job, ModelJob):
        return sum(file.stat().st_size for file in (job.model, *job.model.rglob("*")))
    return 0
