import os
from pathlib import Path

import pytest
import torch

from tests.support.skips import need
from torchcdk.local import FunctionDied

REQUEST = {"data": torch.ones(1, 3, 96, 96).tolist()}


def process_of(workshop, package, **env):
    """The function's thread count and environment, after a request that is worth sharing out."""
    with workshop.start(package, env=env) as fn:
        assert not fn.invoke(REQUEST).failed
        folder = Path(f"/proc/{fn.pid}")
        return len(list((folder / "task").iterdir())), (folder / "environ").read_text().split("\0")


def test_threads_follow_the_memory_size(workshop, package):
    need(len(os.sched_getaffinity(0)) > 1, "needs two cores")
    one, _ = process_of(workshop, package, AWS_LAMBDA_FUNCTION_MEMORY_SIZE="1769")
    two, _ = process_of(workshop, package, AWS_LAMBDA_FUNCTION_MEMORY_SIZE="3538")
    assert one == 1
    assert two > 1


def test_openmp_does_not_spin_on_part_of_a_core(workshop, libtorch_package):
    _, environment = process_of(
        workshop, libtorch_package, AWS_LAMBDA_FUNCTION_MEMORY_SIZE="1024", TORCHCDK_THREADS="2"
    )
    assert {"OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=PASSIVE"} <= set(environment)


def test_a_bad_thread_count_fails_the_start(workshop, package):
    with pytest.raises(FunctionDied, match="TORCHCDK_THREADS must be a whole number"):
        process_of(workshop, package, TORCHCDK_THREADS="many")
