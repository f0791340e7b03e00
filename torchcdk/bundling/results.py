"""What a build gives back."""

import shutil
import zipfile
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from torchcdk.builder.job import ARTIFACT, CheckReport, LayerReport
from torchcdk.cache import keys
from torchcdk.cache.store import cached
from torchcdk.lineup import Lineup
from torchcdk.spec import Spec


@dataclass(frozen=True)
class Artifact:
    """A finished file or folder in the cache."""

    path: Path
    key: str
    """A hash of all that went into it: the same on every machine."""
    unzipped_bytes: int


@dataclass(frozen=True, kw_only=True)
class FunctionCode:
    """A function's zip, in parts that other functions may share.

    They run here as they are, and are joined only to be shipped.
    """

    parts: tuple[Path, ...]
    """Any libtorch, the program with its libraries, and last any assets."""
    key: str
    linked: tuple[str, ...]

    @property
    def has_our_loop(self) -> bool:
        """Whether it starts with `torchcdk::run`, which also checks who may call."""
        return self.links("handler") and "aws_lambda_runtime" not in self.linked

    def links(self, part: str) -> bool:
        return f"torchcdk_{part}" in self.linked

    @property
    def unzipped_bytes(self) -> int:
        return sum(map(unzipped_bytes, self.parts))

    def write(self, target: Path) -> None:
        with zipfile.ZipFile(shutil.copyfile(self.parts[0], target), "a") as joined:
            for part in self.parts[1:]:
                with zipfile.ZipFile(part) as archive:
                    for member in archive.infolist():
                        joined.writestr(member, archive.read(member), compresslevel=1)

    @property
    def path(self) -> Path:
        """The whole zip, in the cache."""
        return cached(keys.joined(self.key), lambda entry: self.write(entry / ARTIFACT)) / ARTIFACT


@dataclass(frozen=True, kw_only=True)
class FunctionPackage(ABC):
    """All that is deployed for one function."""

    function: FunctionCode
    layer: Artifact
    checked: CheckReport
    image: Artifact | None = None
    """With image packaging, a Docker build context. Its Dockerfile takes a BASE_IMAGE argument."""

    @property
    @abstractmethod
    def models(self) -> "Lineup[Package]":
        """Each as it was built and checked."""

    @property
    def engine(self) -> str:
        return self.models.models[0].spec.engine

    @property
    def fetched_bytes(self) -> int:
        """The zips, which Lambda downloads before each cold start."""
        return sum(part.stat().st_size for part in (*self.function.parts, self.layer.path))


@dataclass(frozen=True, kw_only=True)
class Package(FunctionPackage):
    """That of one model."""

    spec: Spec
    """As it was built: on the engine that was chosen, with what the model showed."""
    found: LayerReport

    @property
    def models(self) -> "Lineup[Package]":
        return Lineup((self,))


@dataclass(frozen=True, kw_only=True)
class JoinedPackage(FunctionPackage):
    """That of listed models."""

    alone: Lineup[Package]

    @property
    def models(self) -> Lineup[Package]:
        return self.alone


def unzipped_bytes(archive: Path) -> int:
    with zipfile.ZipFile(archive) as opened:
        return sum(member.file_size for member in opened.infolist())
