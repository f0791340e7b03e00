"""What a caller can choose about a build."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Bundling = Literal["auto", "docker", "local"]
Packaging = Literal["zip", "image"]


@dataclass(frozen=True, kw_only=True)
class BuilderOptions:
    """Where and how the builder runs."""

    bundling: Bundling = "auto"
    base_image: str | None = None
    """Default: TORCHCDK_BASE_IMAGE, or else Amazon Linux 2023."""
    docker_flags: tuple[str, ...] = ()
    docker_build_flags: tuple[str, ...] = ()
    docker_run_flags: tuple[str, ...] = ()
    torch_version: str | None = None
    """Default: the pinned release."""


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    builder: BuilderOptions = BuilderOptions()
    packaging: Packaging = "zip"
    handler_dir: Path | None = None
    """Hand-edited C++, compiled in place of the generated main.cpp."""
    s3_client: bool = False
    """Link the S3 client, which queues, buckets and bulk scoring need."""
    rebuild: bool = False
    """Make the model again, whatever the cache holds."""
    any_size: bool = False
    """It will only run on this machine, so a package too large for Lambda gets just a warning."""

    @property
    def packs(self) -> bool:
        """Whether libtorch must be packed to fit."""
        return self.packaging == "zip"
