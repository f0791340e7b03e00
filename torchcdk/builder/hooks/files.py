"""The user's own files as a part of the function, and the examples as `preprocess` makes them."""

import json
import shutil
import tempfile
from pathlib import Path

from torchcdk.builder.hooks.runtime import compile_modules
from torchcdk.builder.hooks.trial import HookTrial
from torchcdk.builder.job import ARTIFACT, HOOKS_FOLDER, PREPROCESSED, HookFilesJob, HookReport
from torchcdk.errors import BuildError
from torchcdk.pins import PYTHON_VERSION
from torchcdk.sandbox import unzip
from torchcdk.zips import write_zip


def add_hook_files(job: HookFilesJob, out: Path) -> HookReport:
    with tempfile.TemporaryDirectory() as folder:
        task = Path(folder)
        shutil.copytree(job.folder, task / HOOKS_FOLDER, copy_function=shutil.copyfile)
        if errors := compile_modules(task / HOOKS_FOLDER, task):
            raise BuildError(
                f"The function has Python {PYTHON_VERSION}, which cannot read the hooks:\n{errors}"
            )
        write_zip(task, out / ARTIFACT)
        for part in job.runtime_zips:
            unzip(part, task)
        trial = HookTrial(job.setup, task)
        examples = job.setup.examples if "preprocess" in job.setup.names else ()
        calls = [(example.label, [json.loads(example.request)]) for example in examples]
        made = trial.call("preprocess", calls, job.imports)
        (out / PREPROCESSED).write_text(json.dumps(made))
        return trial.report()
