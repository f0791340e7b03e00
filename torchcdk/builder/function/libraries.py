"""Gathers the shared libraries that a program needs: everything but glibc."""

import os
import re
from pathlib import Path

from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile

from torchcdk.builder.toolchain import PREFIX, binutil, run
from torchcdk.errors import BuildError
from torchcdk.target import TARGET

GLIBC = re.compile(rf"({TARGET.loader}|lib(c|m|mvec|dl|pthread|rt|resolv|util))\.so\.\d")
_LAMBDA_CERTIFICATES = b"/etc/pki/tls/certs/ca-bundle.crt"


def needed_libraries(programs: list[Path], folders: list[Path]) -> dict[str, Path]:
    """Maps each name that the loader will ask for to its file in the first folder that has it."""
    found: dict[str, Path] = {}
    pending = list(programs)
    while pending:
        for name in direct_needs(user := pending.pop()):
            if name in found or GLIBC.fullmatch(name):
                continue
            path = next((folder / name for folder in folders if (folder / name).exists()), None)
            if path is None:
                raise BuildError(f"{user.name} needs {name}, which the builder does not have.")
            found[name] = path
            pending.append(path)
    return found


def install(binary: Path, target: Path, search_path: str) -> None:
    """Copies a program or library, stripped, and makes it look in `search_path` first."""
    target.parent.mkdir(parents=True, exist_ok=True)
    strip(binary, target)
    target.chmod(0o755)
    # DT_RPATH, since DT_RUNPATH would lose to the old libraries on Lambda's LD_LIBRARY_PATH.
    run("patchelf", "--force-rpath", "--set-rpath", search_path, target)
    _forget_prefix(target)


def strip(binary: Path, target: Path) -> None:
    run(binutil("strip"), "--strip-unneeded", "-o", target, binary)


def direct_needs(binary: Path) -> list[str]:
    with binary.open("rb") as file:
        section = ELFFile(file).get_section_by_name(".dynamic")
        if not isinstance(section, DynamicSection):
            return []
        return [tag.needed for tag in section.iter_tags("DT_NEEDED")]  # type: ignore[attr-defined]


def _forget_prefix(binary: Path) -> None:
    """Installing wrote the builder's folder into some libraries: libcurl's certificates, say."""
    prefix = os.fsencode(PREFIX)

    def moved(match: re.Match[bytes]) -> bytes:
        text = match[0].replace(prefix + b"/ssl/cacert.pem", _LAMBDA_CERTIFICATES)
        return text.replace(prefix, b"/var/task").ljust(len(match[0]), b"\0")

    if prefix in (content := binary.read_bytes()):
        binary.write_bytes(re.sub(re.escape(prefix) + rb"[^\0]*", moved, content))
