"""Unpacks a tar.gz within the limits of a bundle, and zips a TorchServe archive's folder."""

import gzip
import posixpath
import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path

from torchcdk.errors import BuildError
from torchcdk.model_files.bundle import check_limits, files_in
from torchcdk.model_files.extraction import stays_inside

_MOST_PADDING = 64 << 20
_TEXT_SUFFIXES = (".py", ".json", ".yaml", ".yml")
_UNIX = 3


def untar(path: Path, folder: Path, shown: str) -> None:
    """Links come out as plain files."""
    if not hasattr(tarfile, "data_filter"):
        raise BuildError(f"To unpack {shown} safely, use Python 3.11.4 or later.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with gzip.open(path) as stream, _as_tar(stream, shown) as archive:
            _extract(archive, folder, shown)
            # gzip tests its checksum only at the end, which tar stops short of.
            if len(stream.read(_MOST_PADDING)) == _MOST_PADDING:
                raise tarfile.ReadError("data follows its last file")
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise BuildError(f"{shown} is damaged ({error}). Copy or archive it again.") from None
    except OSError as error:
        raise BuildError(f"{shown} cannot be unpacked: {error}.") from None


def _as_tar(stream: gzip.GzipFile, shown: str) -> tarfile.TarFile:
    try:
        return tarfile.TarFile(fileobj=stream)
    except tarfile.ReadError:
        raise BuildError(
            f"{shown} is a gzip file with no tar archive in it. Unpack it, and give the model file."
        ) from None


def _extract(archive: tarfile.TarFile, folder: Path, shown: str) -> None:
    links, count, size = [], 0, 0
    for count, member in enumerate(archive, 1):
        size += max(member.size, 0)
        check_limits(shown, count, size)
        if member.isdir():
            continue
        if not stays_inside(member.name):
            raise _stray(shown, member, "points outside the archive")
        if member.issym() or member.islnk():
            links.append(member)
        elif not member.isfile():
            raise _stray(shown, member, "is a device or a pipe")
        elif not posixpath.basename(member.name).startswith("._"):  # macOS's notes on a file
            archive.extract(member, folder, filter="data")
    for link in links:
        start = posixpath.dirname(link.name) if link.issym() else ""
        target = posixpath.normpath(posixpath.join(start, link.linkname))
        if not stays_inside(target) or not (folder / target).is_file():
            raise _stray(shown, link, "is a link to no file of the archive")
        if target == posixpath.normpath(link.name):
            continue  # how tar stores a file that it was given twice
        size += (folder / target).stat().st_size
        check_limits(shown, count, size)
        (folder / link.name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / target, folder / link.name)


def _stray(shown: str, member: tarfile.TarInfo, fault: str) -> BuildError:
    return BuildError(
        f"{shown} holds {member.name!r}, which {fault}. Archive the model again, with plain files "
        "under relative names."
    )


def zip_folder(folder: Path, target: Path) -> None:
    """The same files give the same bytes on any machine, whatever their line ends."""
    with zipfile.ZipFile(target, "w") as archive:
        for name in files_in(folder):
            entry = zipfile.ZipInfo(name)
            entry.create_system = _UNIX
            with archive.open(entry, "w", force_zip64=True) as member:
                if name.endswith(_TEXT_SUFFIXES):
                    member.write(_with_unix_lines((folder / name).read_bytes()))
                else:
                    with (folder / name).open("rb") as file:
                        shutil.copyfileobj(file, member)


def _with_unix_lines(text: bytes) -> bytes:
    is_utf16 = b"\0" in text
    return text if is_utf16 else text.replace(b"\r\n", b"\n")
