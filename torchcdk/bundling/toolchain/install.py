"""Installs the pinned toolchain where the builder runs, offline and only once."""

import tarfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from torchcdk import pins
from torchcdk.bundling.toolchain import archives
from torchcdk.bundling.toolchain.routes import Route, run_in
from torchcdk.cache import keys
from torchcdk.cache.store import locked, scratch_folder
from torchcdk.progress import step
from torchcdk.target import TARGET

_ENV = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
_UNUSED = (
    f"{TARGET.triple}/sysroot/usr/lib64/locale",
    "libexec/gcc/*/*/cc1obj*",
    "lib/python3.*/site-packages/torch/test lib/python3.*/site-packages/torch/bin/test_*",
    "lib/valgrind libexec/valgrind/[!n]*-linux bin/ccmake bin/cpack bin/ctest",
    "share/doc share/info share/man",
)
# Of micromamba's own copy of each package, a function's notices need the licences.
_TRIM = """
import pathlib, sys
for file in pathlib.Path(sys.argv[1]).rglob("*"):
    if "/info/licenses/" not in file.as_posix() and not file.is_dir():
        file.unlink()
"""


def install_toolchain(route: Route) -> PurePosixPath:
    """Gives its prefix, as the builder sees it."""
    home = route.home / keys.toolchain()[:12]
    prefix = home / "toolchain"

    def install() -> None:
        packages = archives.fetch_conda_packages()
        wheels = [*archives.fetch_wheels(), archives.fetch_torch(pins.TORCH_VERSION)]
        with step(f"Installing the builder {route.name}, once"):
            _install_packages(route, packages, prefix)
            _install_wheels(route, wheels, prefix)
            _trim(route, prefix)

    _once(route, home, install)
    return prefix


def install_torch(route: Route, prefix: PurePosixPath, version: str) -> PurePosixPath:
    """Another release of torch, for its C++ alone. Gives its package folder."""
    folder = prefix.parent / f"torch-{version}"
    _once(
        route,
        folder,
        lambda: _install_wheels(
            route, [archives.fetch_torch(version)], prefix, f"--target={folder}"
        ),
    )
    return folder / "torch"


def _once(route: Route, folder: PurePosixPath, install: Callable[[], None]) -> None:
    """The mark is written last, so an interrupted install starts again from nothing."""
    check = 'if [ -e "$1/.ready" ]; then echo installed; else rm -rf "$1" && mkdir -p "$1"; fi'
    with locked(f"install-{type(route).__name__}"):
        if "installed" not in run_in(route, ["/bin/sh", "-c", check, "sh", folder], _ENV).split():
            install()
            run_in(route, ["touch", folder / ".ready"], _ENV)


def _install_packages(route: Route, packages: list[Path], prefix: PurePosixPath) -> None:
    """micromamba is one of the packages, and needs nothing but glibc to install the others."""
    home = prefix.parent
    installer = next(file for file in packages if file.name.startswith("micromamba-"))
    with scratch_folder() as scratch:
        with tarfile.open(installer, "r|bz2") as archive:
            program = archive.extractfile(next(m for m in archive if m.name == "bin/micromamba"))
            assert program is not None
            (scratch / "micromamba").write_bytes(program.read())
        urls = [route.inside(file).as_uri() for file in packages if file != installer]
        (scratch / "packages.txt").write_bytes("\n".join(["@EXPLICIT", *urls]).encode())
        inside = route.inside(scratch)
        run_in(route, ["install", "-m755", inside / "micromamba", home], _ENV)
        run_in(
            route,
            [
                *(home / "micromamba", "create", "--yes", "--quiet", "--no-rc", "--offline"),
                *("--no-pyc", "--root-prefix", home / "packages", "--prefix", prefix),
                *("--file", inside / "packages.txt"),
            ],
            {**_ENV, "HOME": str(home)},
        )


def _install_wheels(route: Route, wheels: list[Path], prefix: PurePosixPath, *flags: str) -> None:
    pip = [f"{prefix}/bin/python", "-I", "-m", "pip", "--isolated", "install"]
    options = ["--no-index", "--no-deps", "--no-compile", "--no-cache-dir", *flags]
    env = {**_ENV, "HOME": str(prefix.parent), "PIP_CONFIG_FILE": "/dev/null"}
    run_in(route, [*pip, *options, *map(route.inside, wheels)], env)


def _trim(route: Route, prefix: PurePosixPath) -> None:
    """Frees over a third of the disk that the install took."""
    run_in(route, [prefix / "bin/python", "-I", "-c", _TRIM, prefix.parent / "packages"], _ENV)
    remove = f'cd "$1" && rm -rf ../micromamba {" ".join(_UNUSED)}'
    run_in(route, ["/bin/sh", "-c", remove, "sh", prefix], _ENV)
