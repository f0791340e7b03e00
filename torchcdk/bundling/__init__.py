"""The host's side of a build, on any system: keys, the cache, downloads and running the builder."""

from torchcdk.bundling.options import Artifact, BuilderOptions, BuildOptions, Package
from torchcdk.bundling.package import build_package, build_sources, prepare_builder
from torchcdk.bundling.sizes import size_table
from torchcdk.sources.repository import read_repository

__all__ = [
    "Artifact",
    "BuildOptions",
    "BuilderOptions",
    "Package",
    "build_package",
    "build_sources",
    "prepare_builder",
    "read_repository",
    "size_table",
]
