"""Archives as SageMaker and the model servers lay them out."""

import io
import json
import tarfile
import textwrap

from torchcdk.sources.opening import load_spec


def _bytes(content):
    return content if isinstance(content, bytes) else textwrap.dedent(content).encode()


def tarball(path, members, prefix=""):
    """A member's content may be a TarInfo, such as a link's."""
    with tarfile.open(path, "w:gz") as archive:
        for name, content in members.items():
            if isinstance(content, tarfile.TarInfo):
                content.name = prefix + name
                archive.addfile(content)
            else:
                (entry := tarfile.TarInfo(prefix + name)).size = len(_bytes(content))
                archive.addfile(entry, io.BytesIO(_bytes(content)))
    return path


def folder_of(path, members):
    for name, content in members.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(_bytes(content))
    return path


def manifest(**model):
    return {"MAR-INF/MANIFEST.json": json.dumps({"model": model})}


def read(source, **keys):
    return load_spec(keys, source=source)
