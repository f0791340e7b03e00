"""A model's key, and its file when a layer needs it.

A file of the user's is known by its hash, and an address by itself. What the user's Python makes
is known by what came out, so the key is right even where the build cannot see what went in.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from torchcdk.cache import keys
from torchcdk.cache.files import folder_hash
from torchcdk.cache.store import entry_folder, scratch_folder
from torchcdk.errors import BuildError
from torchcdk.model_files.origin import Origin
from torchcdk.sources.file import (
    eager_job,
    existing,
    export_model,
    export_script,
    model_name,
    needs_class,
    place_model,
    unpack,
)
from torchcdk.sources.fingerprint import fingerprint
from torchcdk.sources.hub import repository_folder
from torchcdk.sources.onnx_file import external_data
from torchcdk.sources.remote import fetched, file_name
from torchcdk.sources.script.process import ClassRun, run_eager
from torchcdk.sources.script.runs import Product, Recipe
from torchcdk.spec import Spec

Opener = Callable[[], AbstractContextManager[Path]]


@dataclass(frozen=True, kw_only=True)
class _File:
    """The file that the settings name, or that their export script writes."""

    key: str
    name: str
    open: Opener
    may_need_class: bool


@dataclass(frozen=True, kw_only=True)
class CachedModel:
    key: str
    """Stands for the model's content, in any folder and on any machine."""
    name: str
    """What `describe` calls it."""
    file: Opener
    """Yields its path inside the cache, with its Origin and external data beside it."""
    _spec: Spec
    _original: Opener

    def run_class(self, inputs: Path, outputs: Path) -> None:
        """Runs the Python class that the model was made from, if its Origin names one.

        Args:
            inputs: A saved list of cases, each a dict from an argument's name to a tensor.
            outputs: Gets a list with each case's flat list of tensors, or why the class raised.
        """
        with self._original() as source, tempfile.TemporaryDirectory(prefix="torchcdk-") as folder:
            scratch = Path(folder)
            work = ClassRun(inputs=inputs.absolute(), outputs=outputs.absolute())
            parts = unpack(self._spec, source, scratch)
            run_eager(eager_job(self._spec, parts, work), scratch)


def cached_model(spec: Spec, *, rebuild: bool) -> CachedModel:
    """Runs the user's Python, unless the cache holds what it would make."""
    if spec.assembly:
        return _repository(spec)
    if spec.model_file:
        existing(spec.model_file, "model_file", spec)
    if spec.remote_source:
        source = _remote(spec, spec.remote_source)
    elif spec.source and spec.has_model_fn:
        source = _model_dir(spec, spec.source)
    elif spec.source:
        source = _local(spec, existing(spec.source, "source", spec))
    else:
        source = _exported(spec, rebuild)
    if source.may_need_class:
        return _converted(spec, source, rebuild)

    @contextmanager
    def file() -> Iterator[Path]:
        with scratch_folder() as folder, tempfile.TemporaryDirectory(prefix="torchcdk-") as scratch:
            with source.open() as path:
                model = place_model(spec, path, folder, Path(scratch))
            yield model

    name = spec.name or source.name
    return CachedModel(key=source.key, name=name, file=file, _spec=spec, _original=source.open)


def _repository(spec: Spec) -> CachedModel:
    """The builder makes the model from the folder, as it makes the layer."""

    @contextmanager
    def folder() -> Iterator[Path]:
        with repository_folder(spec) as copy:
            if spec.source and keys.repository(spec, copy) != key:
                raise _changed(spec)
            yield copy

    key = keys.repository(spec, spec.source)
    name = spec.name or "model"
    return CachedModel(key=key, name=name, file=folder, _spec=spec, _original=folder)


def _changed(spec: Spec) -> BuildError:
    return BuildError(
        f"The files of {spec.path} changed as they were read. Build again once "
        "nothing is writing them."
    )


def _local(spec: Spec, path: Path) -> _File:
    first, opener = _watched(spec, path, lambda: keys.files(path, *external_data(path)))
    return _File(
        key=first, name=model_name(path), open=opener, may_need_class=needs_class(spec, path)
    )


def _model_dir(spec: Spec, folder: Path) -> _File:
    key, opener = _watched(spec, folder, lambda: folder_hash(folder))
    return _File(key=key, name="model", open=opener, may_need_class=True)


def _watched(spec: Spec, path: Path, key: Callable[[], str]) -> tuple[str, Opener]:
    """The key now, and an opener that fails if it has changed since."""

    @contextmanager
    def unchanged() -> Iterator[Path]:
        yield path
        if key() != first:
            raise _changed(spec)

    first = key()
    return first, unchanged


def _remote(spec: Spec, address: str) -> _File:
    name = Path(file_name(address))
    return _File(
        key=keys.download(address),
        name=name.stem,
        open=lambda: fetched(address),
        may_need_class=bool(spec.model_file) or name.suffix == ".zip",
    )


def _exported(spec: Spec, rebuild: bool) -> _File:
    def make(entry: Path, scratch: Path) -> Product:
        model = export_model(spec, entry, scratch)
        return Product(file=model.name, fingerprint=fingerprint(model), name="model")

    script = export_script(spec)
    recipe = Recipe(script=script, subject=script.name, variant="export", make=make)
    run = recipe.run(rebuild=rebuild)
    return _File(
        key=keys.made(run.product.fingerprint),
        name=run.product.name,
        open=lambda: nullcontext(recipe.file(run)),
        may_need_class=needs_class(spec, entry_folder(run.entry) / run.product.file),
    )


def _converted(spec: Spec, source: _File, rebuild: bool) -> CachedModel:
    def make(entry: Path, scratch: Path) -> Product:
        (folder := entry / "model").mkdir()
        with source.open() as path:
            file = place_model(spec, path, folder, scratch)
            name = model_name(path) if spec.remote_source else source.name
            if spec.remote_source and Origin.of(file).python_class:
                shutil.copyfile(path, entry / "download")  # for `run_class`
        return Product(file=f"model/{file.name}", fingerprint=fingerprint(file), name=name)

    recipe = Recipe(
        script=spec.model_file or spec.path,
        is_python=bool(spec.model_file),
        subject=source.key,
        variant=keys.class_variant(spec, source.name),
        make=make,
        known=[spec.source] if spec.source else [],
    )
    run = recipe.run(rebuild=rebuild)

    def download() -> AbstractContextManager[Path]:
        return nullcontext(recipe.file(run).parents[1] / "download")

    # The class is what the build checks against, and two classes can give one trace.
    python = run.reads.own_contents() if spec.model_file else []
    return CachedModel(
        key=keys.made(run.product.fingerprint, source.key, python),
        name=spec.name or run.product.name,
        file=lambda: nullcontext(recipe.file(run)),
        _spec=spec,
        _original=download if spec.remote_source else source.open,
    )
