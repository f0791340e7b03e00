"""Says why a PyTorch model file does not load, and what to do about it."""

import re

import torch

from torchcdk.errors import BuildError
from torchcdk.reference.tensors import cause, root_of

_RELEASE = torch.__version__.partition("+")[0]
_NEURON = re.compile(r"\bneuron\w*(::|\.)", re.IGNORECASE)
_GPU = re.compile(r"tensorrt|\bcuda\b|\bcudnn|\bmps\b|\bxpu\b|NVIDIA", re.IGNORECASE)
_NEWER = re.compile(
    r"maximum supported version|version is too new|does not match our current|schema version",
    re.IGNORECASE,
)
_OPERATOR = re.compile(
    r"(?:Unknown builtin op: |torch\.ops\.|Unknown type name '__torch__\.torch\.classes\.)"
    r"(\w+)(?:::|\.)(\w+)"
)
_SAVE_AGAIN = f"Save it with torch {_RELEASE} or an earlier release."


def load_error(name: str, error: BaseException) -> BuildError:
    # TorchScript quotes the model's source after the reason, and any word may occur there.
    text = re.split(
        r"^\s*(?:Here are some|File \"|Serialized +File)", str(error), flags=re.MULTILINE
    )[0]
    if _NEURON.search(text):
        return BuildError(
            f"{name} was compiled for AWS Neuron, and Lambda has no Inferentia or Trainium chip. "
            "Give the model as it was before torch_neuron traced it."
        )
    if _GPU.search(text):
        return gpu_only(name, cause(error))
    if _NEWER.search(text):
        return BuildError(
            f"{name} was saved by another torch than {_RELEASE}, which serves it, and probably a "
            f"newer one: {cause(error)}. {_SAVE_AGAIN}"
        )
    if match := _OPERATOR.search(text):
        operator = f"{match[1]}::{match[2]}"
        if match[1] in ("aten", "prim"):
            return BuildError(
                f"{name} uses the operator {operator}, which torch {_RELEASE} lacks, so it "
                f"probably comes from a newer torch. {_SAVE_AGAIN}"
            )
        return BuildError(
            f"{name} uses the operator {operator}, which belongs to {match[1]} and is not in "
            "libtorch. Export the model to ONNX where that library is installed, and give the "
            ".onnx file; or save the model without that step."
        )
    return BuildError(f"{name} cannot be loaded by torch {_RELEASE}: {cause(error)}.")


def gpu_only(name: str, evidence: str) -> BuildError:
    return BuildError(
        f"{name} runs only on a GPU ({evidence}), and Lambda has none. Move the model and its "
        "example inputs to the CPU, take any fixed device out of its code, and save it again."
    )


def needs_gpu(error: BaseException | None) -> bool:
    """Whether a model that did load failed for want of a GPU."""
    return error is not None and bool(_GPU.search(cause(root_of(error))))
