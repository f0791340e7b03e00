"""The files that a settings file names."""

import glob
import os
from pathlib import Path

from torchcdk.settings.document import Mistake, Place, nearest

_MOST_FILES = 2000
_LEFT_BY_SYSTEMS = {"thumbs.db", "desktop.ini"}


def named_path(folder: Path, name: object) -> Path | None:
    """Backslashes separate folders everywhere, so that a file written on Windows works in CI."""
    if not isinstance(name, str) or not name:
        return None
    path = Path(name.replace("\\", "/"))
    return (folder / (path.expanduser() if path.parts[:1] == ("~",) else path)).resolve()


def named_file(folder: Path, name: object, place: Place) -> Path | None:
    path = named_path(folder, name)
    if path is None or os.path.isfile(path):  # noqa: PTH113  (it takes a name that is too long)
        return path
    if os.path.isdir(path):  # noqa: PTH112
        raise Mistake(place, f"{path} is a folder. Name the file in it.")
    others = (file.name for file in path.parent.glob("*") if file.is_file())
    guess = nearest(path.name, others)
    fix = f"Did you mean `{guess}`?" if guess else "Paths are relative to the settings file."
    raise Mistake(place, f"There is no file {path}. {fix}")


def named_files(folder: Path, name: str, place: Place) -> list[Path]:
    """One file, all that lie under a folder, or those that a pattern matches. None is hidden."""
    path = named_path(folder, name)
    assert path
    is_folder = os.path.isdir(path)  # noqa: PTH112
    if not is_folder and (os.path.isfile(path) or not glob.has_magic(name)):  # noqa: PTH113
        return [named_file(folder, name, place) or path]
    root = path if is_folder else folder
    pattern = "**" if is_folder else os.path.expanduser(name.replace("\\", "/"))  # noqa: PTH111
    files = []
    for found in glob.iglob(pattern, root_dir=root, recursive=True):  # noqa: PTH207
        if (file := root / found).is_file() and file.name.lower() not in _LEFT_BY_SYSTEMS:
            files.append(file)
        if len(files) > _MOST_FILES:
            raise Mistake(place, f"This names over {_MOST_FILES:,} files. A few dozen are enough.")
    if not files:
        what = f"The folder {path} holds" if is_folder else f"In {folder}, this matches"
        raise Mistake(place, f"{what} no file.")
    return [file.resolve() for file in sorted(files, key=Path.as_posix)]
