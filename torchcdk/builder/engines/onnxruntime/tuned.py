"""The form of a model with convolutions that Lambda runs, whatever the builder's own CPU.

Only one optimisation depends on the CPU: the blocked layout (NCHWc) of float convolutions, which
is 8 channels wide with AVX2 or less, and 16 with AVX-512. On the other class it gives wrong answers
and no error.
"""

import mmap
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import torch

from torchcdk.builder.engines.onnxruntime.borrowed_weights import save_borrowing
from torchcdk.builder.engines.onnxruntime.repeatable import make_repeatable
from torchcdk.builder.engines.onnxruntime.session import OrtRunner
from torchcdk.builder.study.parity import own_size_error
from torchcdk.builder.study.shipment import Order
from torchcdk.lambda_cpu import as_on_lambda

CPU_CLASS = "avx2"
_EMULATOR = ["valgrind", "--tool=none", "--quiet"]  # it has no AVX-512, and is some 50 times slower
_TRIALS, _EMULATED_TRIALS = 2, 1
_UNTUNED = "Convolutions ship without their faster layout, since"


def save_tuned(order: Order, graph: Path, rounding: float, lines: list[str]) -> bool:
    """Writes Lambda's file, and as `order.target` a small one for other CPUs. False if it won't."""
    if not (order.trials and _holds(graph, b"Conv")):
        return False
    (folder := order.scratch / "layout").mkdir()
    env = as_on_lambda(folder)
    if env is None and not shutil.which(_EMULATOR[0]):
        lines.append(f"{_UNTUNED} this builder cannot hide its own CPU.")
        return False
    cases = [trial.sample.tensors for trial in order.trials]
    cases = cases[: _EMULATED_TRIALS if env is None else _TRIALS]
    for number, tensors in enumerate(cases):
        np.savez(folder / f"inputs-{number}", *(tensor.numpy() for tensor in tensors))
    script = [sys.executable, "-P", str(Path(__file__).with_name("lay_out.py"))]
    done = subprocess.run(
        [*(_EMULATOR if env is None else ()), *script, folder, graph],
        env={**os.environ, **(env or {})},
        capture_output=True,
        check=False,
    )
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        lines.append(f"{_UNTUNED} making it failed: {cause}")
        return False
    if not _holds(folder / "tuned.ort", b"ReorderOutput"):
        return False

    tuned = Path(shutil.move(folder / "tuned.ort", order.beside(CPU_CLASS)))
    make_repeatable(tuned)
    plain = onnx.load(folder / "plain.onnx", load_external_data=False)
    onnx.load_external_data_for_model(plain, str(graph.parent))
    save_borrowing(plain, tuned, order.target)
    portable = OrtRunner(order.target, optimise=True)
    for number, tensors in enumerate(cases):
        answers = map(torch.tensor, np.load(folder / f"outputs-{number}.npz").values())
        if max(map(own_size_error, portable(tensors).values(), answers)) > rounding:
            tuned.unlink()
            lines.append(f"{_UNTUNED} the model answers otherwise with it.")
            return False
    return True


def _holds(path: Path, word: bytes) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(word) >= 0
