"""Writes the files that a function is compiled from: one main.cpp, and its assets."""

from torchcdk.codegen.assets import generate_assets
from torchcdk.codegen.main_file import libraries, main_file
from torchcdk.spec import Spec

__all__ = ["generate", "generate_assets", "libraries", "main_file"]


def generate(spec: Spec) -> dict[str, bytes]:
    """The files by their relative names. They hold no path of this machine."""
    return {
        "main.cpp": main_file(spec, s3_client=False, editable=True).encode(),
        **generate_assets(spec),
    }
