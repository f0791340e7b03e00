"""What to do about each kind of file that cannot be served."""

from torchcdk.errors import BuildError
from torchcdk.model_files.formats import ModelFormat

_NEEDS_CLASS = (
    "It holds weights but not the model's code. Name the Python file with the model's class in "
    "`model_file`, or save the model with torch.export.save or torch.jit.save."
)
_FORMATS = (
    "Give TorchScript, a .pt2, an .onnx file, a TorchServe .mar, a SageMaker model.tar.gz, an "
    "MXNet NAME-symbol.json, or weights with `model_file`. Export a model of scikit-learn, "
    "XGBoost or LightGBM to ONNX first, with skl2onnx or onnxmltools."
)
_ADVICE = {
    ModelFormat.CHECKPOINT: _NEEDS_CLASS,
    ModelFormat.SAFETENSORS: _NEEDS_CLASS,
    ModelFormat.SHARED_LIBRARY: (
        "An AOTInductor .so works only with the torch and the CPU that it was built for, and does "
        "not say which those were. Give the exported program (torch.export.save) instead, and the "
        "build compiles it for Lambda."
    ),
    ModelFormat.LFS_POINTER: "The model itself was never downloaded. Run `git lfs pull`.",
    ModelFormat.MXNET: "Give it as `source`, from this machine or in a .tar.gz at an address.",
    ModelFormat.ORT: "It may be tied to another release or CPU. Give the .onnx file it came from.",
    ModelFormat.TARBALL: "Give it as `source`. At an address, its name must end in .tar.gz.",
    ModelFormat.DAMAGED_ZIP: "It may have been cut short. Download or save the model again.",
    ModelFormat.EMPTY: "Download or save the model again.",
}


def refusal(name: str, found: ModelFormat) -> BuildError:
    return BuildError(f"{name} is {found.value}. {_ADVICE.get(found, _FORMATS)}")
