"""Starts a finished function once, so that what cannot load fails at the build."""

from pathlib import Path

from torchcdk.container.job import LayerReport, StartJob
from torchcdk.errors import BuildError, FunctionDied
from torchcdk.sandbox import Sandbox

_LAMBDA_TIMEOUT_SECONDS = 900


def start_once(job: StartJob) -> LayerReport:
    with Sandbox(
        job.function_zip, job.layer_zip, {"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "10240"}
    ) as fn:
        try:
            fn.wait_until_ready(_LAMBDA_TIMEOUT_SECONDS)
            answer = fn.invoke(job.probe.encode(), _LAMBDA_TIMEOUT_SECONDS) if job.probe else None
        except FunctionDied as death:
            if "SIGILL" in str(death) and "avx2" not in Path("/proc/cpuinfo").read_text():
                unchecked = "The function was not started: the builder's CPU lacks Lambda's AVX2."
                return LayerReport(lines=(unchecked,))
            raise BuildError(str(death).replace(str(fn.layer_dir), "/opt")) from None
    # A made-up request may well give a reply that is too large, where real ones do not.
    if answer and answer.failed and (error := answer.json())["errorType"] != "TooLarge":
        raise BuildError(
            "The packaged function failed on a request that the model takes. "
            f"{error['errorType']}: {error['errorMessage']}"
        )
    return LayerReport()
