"""What TorchFunction refuses before it builds anything."""

import math
from collections.abc import Mapping
from typing import Any, get_args

from aws_cdk import Token

from torchcdk.build.options import BuildOptions, Bundling, Packaging
from torchcdk.engines import ENGINES
from torchcdk.errors import TorchCdkError
from torchcdk.settings import Spec
from torchcdk.target import TARGET

_OWNED = ("runtime", "handler", "code")


def check_options(path: str, build: BuildOptions, options: Mapping[str, Any]) -> None:
    for name in _OWNED:
        if name in options:
            raise TorchCdkError(
                f"{path}: TorchFunction sets `{name}` itself. Remove it; to deploy C++ of your "
                "own, pass handler_dir=."
            )
    _check_choice(path, "package", build.packaging, get_args(Packaging))
    _check_choice(path, "bundling", build.builder.bundling, get_args(Bundling))
    architecture = options.get("architecture")
    if architecture and architecture.name != TARGET.machine:
        raise TorchCdkError(
            f"{path}: the architecture {architecture.name} is not supported. Remove "
            f"`architecture`: functions are built for {TARGET.machine}, on Apple silicon too."
        )
    if options.get("snap_start"):
        raise TorchCdkError(
            f"{path}: SnapStart is not supported. Remove `snap_start`; to avoid cold starts, pass "
            "rollout=Rollout(provisioned_concurrency=N)."
        )
    if build.handler_dir and not build.handler_dir.is_dir():
        raise TorchCdkError(
            f"{path}: handler_dir is {build.handler_dir}, which is not a folder. "
            "`torchcdk template --yaml SETTINGS --destination DIR` starts one."
        )


def check_memory(path: str, spec: Spec, build: BuildOptions, memory_size: int) -> None:
    """Lambda's smallest /tmp holds what an engine unpacks, so only the memory needs a check."""
    least = ENGINES[spec.engine].zip_memory_mb if build.packaging == "zip" else 0
    if not Token.is_unresolved(memory_size) and memory_size < least:
        raise TorchCdkError(
            f"{path}: memory_size is {memory_size} MB, but a libtorch zip unpacks 345 MB as it "
            f"starts. Give it {least} MB or more, or set `engine: onnxruntime` in "
            f"{spec.path.name}."
        )


def check_peak(path: str, peak_bytes: int | None, memory_size: int) -> None:
    peak = math.ceil((peak_bytes or 0) / 2**20)
    if peak and not Token.is_unresolved(memory_size) and memory_size < peak + TARGET.reserved_mb:
        raise TorchCdkError(
            f"{path}: memory_size is {memory_size} MB, but the function took {peak} MB for its "
            f"smallest request, and keeps {TARGET.reserved_mb} MB free. Give it "
            f"{peak + TARGET.reserved_mb} MB or more; `torchcdk tune` recommends a size."
        )


def _check_choice(path: str, name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise TorchCdkError(f"{path}: {name} is {value!r}. Give one of {', '.join(choices)}.")
