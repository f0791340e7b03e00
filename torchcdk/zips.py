"""Zips that Lambda can read whatever the user's system and umask, and that carry no dates."""

import shutil
import zipfile
from pathlib import Path

# What is bigger is weights or already packed: deflating it would cost seconds and save little.
_MOST_DEFLATED_BYTES = 32 << 20
_UNIX = 3  # on Windows, zipfile would mark the modes as meaningless


def zip_member(name: str, *, executable: bool = False) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)
    member.create_system, member.external_attr = _UNIX, (0o100755 if executable else 0o100644) << 16
    return member


def write_zip(folder: Path, target: Path) -> None:
    with zipfile.ZipFile(target, "w") as archive:
        for file in sorted(path for path in folder.rglob("*") if path.is_file()):
            name, status = file.relative_to(folder).as_posix(), file.stat()
            member = zip_member(name, executable=bool(status.st_mode & 0o100))
            if status.st_size > _MOST_DEFLATED_BYTES:
                member.file_size = status.st_size
                with file.open("rb") as source, archive.open(member, "w") as out:
                    shutil.copyfileobj(source, out, 1 << 20)
            else:
                archive.writestr(member, file.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=1)


def copy_member(
    source: zipfile.ZipFile, member: zipfile.ZipInfo, target: zipfile.ZipFile, name: str
) -> None:
    """Under another name, as executable and as deflated as it was."""
    copy = zip_member(name, executable=bool(member.external_attr >> 16 & 0o100))
    if member.compress_type != zipfile.ZIP_STORED:
        target.writestr(copy, source.read(member), zipfile.ZIP_DEFLATED, compresslevel=1)
        return
    copy.file_size = member.file_size
    with source.open(member) as content, target.open(copy, "w") as out:
        shutil.copyfileobj(content, out, 1 << 20)
