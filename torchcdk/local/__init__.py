"""Running a built function on this machine."""

from torchcdk.errors import FunctionDied
from torchcdk.local.function import LocalFunction, start_package, start_zips
from torchcdk.runtime_api import Answer

__all__ = ["Answer", "FunctionDied", "LocalFunction", "start_package", "start_zips"]
