"""The machine that functions are built for, under the name that each tool has for it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    title: str
    """For messages."""
    machine: str
    """As `uname`, wheels and Lambda's `architecture` spell it."""
    docker_platform: str
    conda_platform: str
    loader: str
    """The stem of glibc's dynamic loader."""
    glibc: tuple[int, int]
    """Lambda's release, and so the newest that a function may need."""
    march: str
    """The instructions that Lambda promises, as GCC's `-march` names them."""
    vector_bits: int
    core_mb: int
    """The memory size that buys one whole core."""
    reserved_mb: int
    """What a function keeps free of its memory, as lambda_src/core/memory.cpp says."""

    @property
    def triple(self) -> str:
        """Begins the name of each program in the pinned toolchain."""
        return f"{self.machine}-conda-linux-gnu"

    @property
    def glibc_version(self) -> str:
        return ".".join(map(str, self.glibc))


TARGET = Target(
    title="x86-64",
    machine="x86_64",
    docker_platform="linux/amd64",
    conda_platform="linux-64",
    loader="ld-linux-x86-64",
    glibc=(2, 34),
    march="x86-64-v3",
    vector_bits=256,
    core_mb=1769,
    reserved_mb=16,
)
