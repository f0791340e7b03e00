"""Writes the files that a function is compiled from: one main.cpp, and its assets."""

from torchcdk.codegen.assets import generate_assets
from torchcdk.codegen.main_file import libraries, listing_main_file, main_file

__all__ = ["generate_assets", "libraries", "listing_main_file", "main_file"]
