"""The host's side of a build, on any system: keys, the cache, downloads and running the builder."""

from torchcdk.build.options import Artifact, BuilderOptions, BuildOptions, Package
from torchcdk.build.package import build_package, build_sources, prepare_builder
from torchcdk.build.repository import read_repository
from torchcdk.build.sizes import size_table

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
