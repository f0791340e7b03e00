"""What a caller can choose about a build, and what it gets back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from torchcdk.spec import Spec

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


@dataclass(frozen=True)
class Artifact:
    """A finished file or folder in the cache."""

    path: Path
    key: str
    """A hash of all that went into it: the same on every machine."""
    unzipped_bytes: int


@dataclass(frozen=True, kw_only=True)
class PackageReport:
    """What the build found. A cached build has the same."""

    lines: tuple[str, ...]
    warnings: tuple[str, ...]
    error: float | None = None
    """Of the reply field that comes nearest to its limit."""
    limit: float
    top1_agreement: float | None = None
    probe: str | None = None
    """A JSON request that the model is known to take."""
    peak_bytes: int | None = None
    """The function's memory, up to its answer to the smallest request."""
    engine_choice: str | None = None
    """Which engine `engine: auto` took, and why."""


@dataclass(frozen=True, kw_only=True)
class Package:
    spec: Spec
    """As it was built: with what its repository says, and on the engine that was chosen."""
    function: Artifact
    layer: Artifact
    report: PackageReport
    image: Artifact | None = None
    """With image packaging, a Docker build context. Its Dockerfile takes a BASE_IMAGE argument."""

    @property
    def fetched_bytes(self) -> int:
        """The two zips, which Lambda downloads before each cold start."""
        return self.function.path.stat().st_size + self.layer.path.stat().st_size
