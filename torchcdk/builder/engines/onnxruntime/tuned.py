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

from torchcdk.builder.engines.onnxruntime import lay_out
from torchcdk.builder.engines.onnxruntime.borrowed_weights import save_borrowing
from torchcdk.builder.engines.onnxruntime.repeatable import make_repeatable
from torchcdk.builder.engines.onnxruntime.session import OrtRunner, ort_cause
from torchcdk.builder.study.shipment import Shipment
from torchcdk.lambda_cpu import as_on_lambda
from torchcdk.reference.difference import difference

CPU_CLASS = "avx2"
_EMULATOR = ["valgrind", "--tool=none", "--quiet"]  # it has no AVX-512, and is some 50 times slower
_TRIALS, _EMULATED_TRIALS = 2, 1
_UNTUNED = "Convolutions ship without their faster layout, since"


def save_tuned(shipment: Shipment, graph: Path, rounding: float, lines: list[str]) -> bool:
    """Writes Lambda's file, and as the target a small one for other CPUs. False if it won't."""
    if not (shipment.trials and _holds(graph, b"Conv")):
        return False
    (folder := shipment.scratch / "layout").mkdir()
    env = as_on_lambda(folder)
    if env is None and not shutil.which(_EMULATOR[0]):
        lines.append(f"{_UNTUNED} this builder cannot hide its own CPU.")
        return False
    cases = [trial.sample.tensors for trial in shipment.trials]
    cases = cases[: _EMULATED_TRIALS if env is None else _TRIALS]
    for number, tensors in enumerate(cases):
        np.savez(folder / f"inputs-{number}", *(tensor.numpy() for tensor in tensors))
    if failure := _lay_out(folder, graph, env):
        lines.append(f"{_UNTUNED} making it failed: {failure}")
        return False
    if not _holds(folder / "tuned.ort", b"ReorderOutput"):
        return False

    tuned = Path(shutil.move(folder / "tuned.ort", shipment.beside(CPU_CLASS)))
    make_repeatable(tuned)
    plain = onnx.load(folder / "plain.onnx", load_external_data=False)
    onnx.load_external_data_for_model(plain, str(graph.parent))
    save_borrowing(plain, tuned, shipment.target)
    portable = OrtRunner(shipment.target, optimise=True)
    for number, tensors in enumerate(cases):
        answers = map(torch.tensor, np.load(folder / f"outputs-{number}.npz").values())
        if max(map(difference, portable(tensors).values(), answers)) > rounding:
            tuned.unlink()
            lines.append(f"{_UNTUNED} the model answers otherwise with it.")
            return False
    return True


def _lay_out(folder: Path, graph: Path, env: dict[str, str] | None) -> str | None:
    """Only a CPU that is newer than Lambda's needs another process. Gives why it failed."""
    script = [sys.executable, "-P", lay_out.__file__]
    try:
        if env == {}:
            lay_out.main(folder, str(graph))
            return None
        subprocess.run(
            [*(_EMULATOR if env is None else ()), *script, folder, graph],
            env={**os.environ, **(env or {})},
            capture_output=True,
            check=True,
        )
    except subprocess.CalledProcessError as error:
        return str(error.stderr.decode(errors="replace").strip().rpartition("\n")[2] or error)
    except Exception as error:
        return ort_cause(error)
    return None


def _holds(path: Path, word: bytes) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(word) >= 0
