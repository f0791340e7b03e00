"""Sends requests to the packaged function, and compares its replies with the reference's."""

from pathlib import Path

from torchcdk.container.check.caller import Caller
from torchcdk.container.check.judge import Judge
from torchcdk.container.job import CheckJob, CheckReport
from torchcdk.errors import BuildError, FunctionDied
from torchcdk.reference.probes import Probes

_NO_AVX2 = "The function was not run, since the builder's CPU lacks Lambda's AVX2."
_CUSTOM = "The custom handler was started, and its replies went unchecked."


def check_function(job: CheckJob) -> CheckReport:
    probes = Probes.model_validate_json(job.probes.read_bytes())
    judge = Judge(job, probes)
    # The tuned file runs on this class of CPU, and the portable one on every other.
    for env in ({}, {"TORCHCDK_TUNED": "0"}) if job.layer.has_tuned_file else ({},):
        with Caller(job.function_zip, job.layer_zip, env) as caller:
            try:
                caller.start()
                judge.hear(caller)
            except FunctionDied as death:
                if "SIGILL" in str(death) and "avx2" not in Path("/proc/cpuinfo").read_text():
                    return _unchecked(job, _NO_AVX2)
                raise BuildError(str(death)) from None
        if not probes.probes:
            return CheckReport(lines=(_CUSTOM,))
    return judge.report() or _unchecked(
        job, "No reply could be compared: each was too large, an error, or changes at every call."
    )


def _unchecked(job: CheckJob, reason: str) -> CheckReport:
    if job.layer.model_refusal:
        raise BuildError(job.layer.model_refusal)
    error = job.layer.model_error
    instead = "" if error is None else f" The model alone has a worst error of {error:.2g}."
    return CheckReport(warnings=(reason + instead,), error=error)
