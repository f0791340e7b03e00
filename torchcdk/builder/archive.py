"""Zips that Lambda can read whatever the user's umask, and that carry no dates."""

import zipfile
from pathlib import Path

# What is bigger is weights or already packed: deflating it would cost seconds and save little.
_MOST_DEFLATED_BYTES = 32 << 20


def write_zip(folder: Path, target: Path) -> None:
    with zipfile.ZipFile(target, "w") as archive:
        for file in sorted(path for path in folder.rglob("*") if path.is_file()):
            status = file.stat()
            member = zipfile.ZipInfo(file.relative_to(folder).as_posix())
            member.external_attr = (0o100755 if status.st_mode & 0o100 else 0o100644) << 16
            if status.st_size > _MOST_DEFLATED_BYTES:
                member.file_size = status.st_size
                with file.open("rb") as source, archive.open(member, "w") as out:
                    while piece := source.read(1 << 20):
                        out.write(piece)
            else:
                archive.writestr(member, file.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=1)
