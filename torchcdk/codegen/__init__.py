"""Writes the files that a function is compiled from: one main.cpp, and its assets."""

from torchcdk.codegen.assets import generate_assets
from torchcdk.codegen.main_file import libraries, main_file

__all__ = ["generate_assets", "libraries", "main_file"]
