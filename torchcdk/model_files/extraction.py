"""Unpacks the archives that models come in, without letting them write anywhere else."""

import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from torchcdk.errors import BuildError, SettingsError


def stays_inside(name: str) -> bool:
    """Whether a relative name stays below its folder on every OS. Windows' rules are strictest."""
    path = PureWindowsPath(name)
    return bool(path.parts) and not path.anchor and ".." not in path.parts


@contextmanager
def open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    """Damage found while the archive is open is reported as a SettingsError."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise SettingsError(f"{path} is damaged ({error}). Copy or archive it again.") from error


def extract(path: Path, folder: Path) -> None:
    """Links come out as plain files."""
    with open_archive(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        for member in members:
            if not stays_inside(member.filename):
                raise BuildError(
                    f"{path.name} holds {member.filename!r}, which points outside the archive. "
                    "Archive the model again, with relative names."
                )
        folder.mkdir(parents=True, exist_ok=True)
        needed = sum(member.file_size for member in members)
        if needed > shutil.disk_usage(folder).free:
            raise BuildError(f"{path.name} unpacks to {needed:,} bytes; {folder} has less room.")
        archive.extractall(folder, members)
