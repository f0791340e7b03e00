"""The host's part in building a repository: reading its configs, and fetching its files."""

import io
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from torchcdk.cache.files import content_hash
from torchcdk.cache.keys import key_of
from torchcdk.cache.store import cached, scratch_folder
from torchcdk.model_files.extraction import stays_inside
from torchcdk.model_files.repository import Repository
from torchcdk.progress import note, step
from torchcdk.settings.hub_address import HubAddress
from torchcdk.settings.load import with_bundle, with_repository, written_keys
from torchcdk.sources.bundle import open_bundle
from torchcdk.spec import Spec


def read_repository(spec: Spec, *, quietly: bool = False) -> Spec:
    """Fills in what the spec's repository or bundle says, and tells what was taken."""
    if not spec.unread:
        return spec
    if spec.bundle:
        spec, lines = _read_bundle(spec, spec.bundle)
    elif address := HubAddress.parse(spec.remote_source):
        spec, lines = with_repository(spec, _on_hub(address))
    else:
        assert spec.source
        spec, lines = with_repository(spec, Repository.in_folder(spec.source))
    for line in () if quietly else lines:
        note(line)
    return spec


def _read_bundle(spec: Spec, shown: str) -> tuple[Spec, list[str]]:
    contents = open_bundle(spec, written_keys(spec))
    if contents.is_repository:
        repository = replace(Repository.in_folder(contents.source), shown=shown)
        read, lines = with_repository(spec, repository, contents)
    else:
        read, lines = with_bundle(spec, contents), list(contents.lines)
    return read.model_copy(update={"bundle": shown}), lines


def repository_key(spec: Spec) -> str:
    assert spec.assembly
    if spec.source is None:
        return key_of("repository", spec.remote_source)
    return key_of("folder", [content_hash(spec.source / name) for name in spec.assembly.files])


@contextmanager
def repository_folder(spec: Spec) -> Iterator[Path]:
    """The files that the model is made from, where the builder can see them."""
    assert spec.assembly
    names = spec.assembly.files
    if address := HubAddress.parse(spec.remote_source):
        with step(f"Downloading {address}") as update:
            files = [_download(address, name, update) for name in names]
    else:
        assert spec.source
        files = [spec.source / name for name in names]
    with scratch_folder() as scratch:
        folder = scratch / "repository"
        for name, file in zip(names, files, strict=True):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / name)
        yield folder


def _on_hub(address: HubAddress) -> Repository:
    """Its list of files and its configs are kept, so that a cached build needs no network."""

    def list_files(entry: Path) -> None:
        from huggingface_hub import model_info

        try:
            files = model_info(address.name, revision=address.revision).siblings or []
        except Exception as error:
            raise address.failure(error) from None
        (entry / "names.json").write_text(json.dumps([file.rfilename for file in files]))

    def config(name: str) -> Path:
        def fill(entry: Path) -> None:
            shutil.copyfile(_download(address, name, lambda _: None), entry / "config")

        return cached(key_of("hub config", str(address), name), fill) / "config"

    listing = cached(key_of("hub files", str(address)), list_files) / "names.json"
    names = frozenset(filter(stays_inside, json.loads(listing.read_bytes())))
    return Repository(f"hf://{address.name}", names, config)


def _download(address: HubAddress, name: str, update: Callable[[str], None]) -> Path:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Progress(tqdm):  # type: ignore[misc]
        """Gives its bar to the step, which writes whole lines."""

        def __init__(self, **options: Any) -> None:
            kept = {key: options[key] for key in ("total", "initial") if key in options}
            super().__init__(
                **kept, desc=name, unit="B", unit_scale=True, ncols=80, file=io.StringIO()
            )

        def display(self, *_: object, **__: object) -> None:
            update(str(self))

    try:
        file = hf_hub_download(address.name, name, revision=address.revision, tqdm_class=Progress)
    except Exception as error:
        raise address.failure(error) from None
    return Path(file)
