"""Checks that each model of a joined function answers as it did alone, and weighs them all."""

import json
import signal
import tempfile
from pathlib import Path

from torchcdk.builder.check.caller import Caller, Outcome
from torchcdk.builder.job import CheckReport, JointCheckJob, LoneModel
from torchcdk.errors import BuildError, FunctionDied
from torchcdk.lambda_cpu import as_on_lambda, cpu_flags


def check_together(job: JointCheckJob) -> CheckReport:
    with tempfile.TemporaryDirectory() as folder:
        env = as_on_lambda(Path(folder)) or {}
        try:
            with Caller(job.function_zips, job.layer_zip, env) as joined:
                for name, model in job.alone.items():
                    _compare(name, model, joined, env)
                peak = joined.start().peak_memory_bytes
        except FunctionDied as death:
            if death.signal == signal.SIGILL and "avx2" not in cpu_flags():
                return CheckReport()  # Each model's own check has said so.
            raise BuildError(f"The models do not run in one function. {death}") from None
    line = f"Each model answers as it did alone. Together they take {peak >> 20} MB of memory."
    return CheckReport(lines=(line,), peak_bytes=peak)


def _compare(name: str, model: LoneModel, joined: Caller, env: dict[str, str]) -> None:
    described = joined.ask(json.dumps({"model": name, "action": "describe"}))
    if not isinstance(described, dict):
        raise BuildError(f"The models do not run in one function. {described.message}")
    if model.probe is None:
        return
    request = f'{{"model":{json.dumps(name)},"instances":[{model.probe}]}}'
    with Caller(model.function_zips, model.layer_zip, env) as alone:
        expected: Outcome = alone.ask(request)
        # A model may sample, or keep a state, and then shows nothing here.
        if joined.ask(request) != expected and all(
            alone.ask(request) == expected for _ in range(20)
        ):
            raise BuildError(
                f"The model {name} answers otherwise beside the other models than alone. Give it "
                "a function of its own."
            )
