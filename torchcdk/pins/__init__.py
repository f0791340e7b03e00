"""The exact archives that make up the builder. `make pins` writes the two lists."""

from dataclasses import dataclass
from pathlib import Path

from torchcdk.target import TARGET

_FOLDER = Path(__file__).parent

TORCH_VERSION = "2.13.0"
PYTHON_VERSION = "3.11"
WHEEL_TAGS = (
    *("--python-version", PYTHON_VERSION, "--only-binary", ":all:"),
    *(
        f"--platform=manylinux_2_{minor}_{TARGET.machine}"
        for minor in range(TARGET.glibc[1], 16, -1)
    ),
    f"--platform=manylinux2014_{TARGET.machine}",
)
"""pip's flags that choose the builder's wheels, on any host."""


@dataclass(frozen=True)
class Pin:
    name: str
    """A conda package's path in its channel, or another archive's file name."""
    sha256: str

    @property
    def file(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def project(self) -> str:
        """Of a wheel or a source distribution, as is `version`."""
        return self.file.split("-")[0]

    @property
    def version(self) -> str:
        return self.file.removesuffix(".tar.gz").split("-")[1]


TORCH_WHEEL = Pin(
    f"torch-{TORCH_VERSION}+cpu-cp311-cp311-manylinux_2_28_{TARGET.machine}.whl",
    "6746dbcbeb526eb61330b76b41ff1b4eb848951103a892eeb080dfa2b264667b",
)
"""Changed by hand with TORCH_VERSION, to the hash that PyTorch's CPU index gives."""

AWS_LAMBDA_SOURCES = Pin(
    "awslambdaric-4.2.3.tar.gz", "b0e687a1b6a0ef7169c19bde57e7b63086b9e66f8a461fb8c38db6810436cb23"
)
"""AWS's Python runtime client, whose source distribution holds aws-lambda-cpp."""


def _read(name: str) -> tuple[Pin, ...]:
    return tuple(Pin(*line.split()) for line in (_FOLDER / name).read_text().splitlines())


def conda_packages() -> tuple[Pin, ...]:
    """In the order of installing."""
    return _read("conda.txt")


def wheels() -> tuple[Pin, ...]:
    """All but torch, whose CPU wheel may come from more than one place."""
    return _read("wheels.txt")
