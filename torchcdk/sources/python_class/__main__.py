"""Usage: python -m torchcdk.sources.python_class JOB.json REPLY"""

import gc
import importlib.util
import os
import sys
import warnings
from pathlib import Path

from torchcdk.errors import BuildError
from torchcdk.model_files.origin import Origin
from torchcdk.sources.script.process import REFUSED, ClassRun, EagerJob


def do(job: EagerJob) -> Origin:
    if importlib.util.find_spec("torch") is None:
        raise BuildError(
            f"`model_file` is run by {sys.executable}, which has no torch. Install torch there."
        )
    gc.disable()  # Importing torch makes millions of objects, and no garbage.
    import torch

    gc.freeze()
    gc.enable()

    from torchcdk.sources.python_class.checkpoint import read_weights
    from torchcdk.sources.python_class.conversion import save_without_python
    from torchcdk.sources.python_class.model_class import instantiate
    from torchcdk.sources.python_class.model_fn import call_model_fn
    from torchcdk.sources.python_class.reference import answer_cases

    weights = None if job.spec.has_model_fn else read_weights(job.weights, job.spec.weights)
    os.chdir(job.model_file.parent)
    torch.manual_seed(0)  # What the class draws and the weights lack must be alike in every run.
    if weights is None:
        model = call_model_fn(job.model_file, job.weights)
    else:
        model = instantiate(
            job.model_file, weights, job.weights.name, is_chosen=bool(job.spec.weights)
        )
    if isinstance(job.work, ClassRun):
        answer_cases(job, job.work, model)
        return Origin()
    return save_without_python(job, job.work, model)


def main() -> int:
    job = EagerJob.model_validate_json(Path(sys.argv[1]).read_bytes())
    warnings.simplefilter("ignore")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        message, status = do(job).model_dump_json(), 0
    except BuildError as error:
        message, status = str(error), REFUSED
    Path(sys.argv[2]).write_text(message, encoding="utf-8")
    return status


if __name__ == "__main__":
    sys.exit(main())
