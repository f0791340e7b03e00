"""The host's side of a build, on any system: it orders each stage from the builder."""

from torchcdk.bundling.listed import build_models
from torchcdk.bundling.options import BuilderOptions, BuildOptions
from torchcdk.bundling.package import build_package, build_sources, prepare_builder
from torchcdk.bundling.results import Artifact, FunctionPackage, Package
from torchcdk.bundling.sizes import size_table

__all__ = [
    "Artifact",
    "BuildOptions",
    "BuilderOptions",
    "FunctionPackage",
    "Package",
    "build_models",
    "build_package",
    "build_sources",
    "prepare_builder",
    "size_table",
]
