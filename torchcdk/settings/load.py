"""Reads a settings file, and the files that it names, into a Spec."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from torchcdk.model_files.bundle import Contents
from torchcdk.model_files.labels import parse_labels
from torchcdk.model_files.repository import Repository, Taken
from torchcdk.settings.bundle import names_bundle, stand_in_keys, with_contents
from torchcdk.settings.defaults import with_defaults
from torchcdk.settings.dialects import modernize
from torchcdk.settings.document import Document, Mistake, Place
from torchcdk.settings.hub_address import HubAddress
from torchcdk.settings.idle_keys import idle_keys
from torchcdk.settings.inputs import resolve_inputs, written_steps
from torchcdk.settings.outputs import resolve_outputs
from torchcdk.settings.paths import named_file, named_files, named_path
from torchcdk.settings.repository import take
from torchcdk.settings.schema import InputKeys, SettingsKeys
from torchcdk.settings.signature import Declared, read_signature, with_signature
from torchcdk.settings.source import archive_preset, check_pin, choose_engine, stand_in_task
from torchcdk.settings.table import kept_columns, table_output
from torchcdk.settings.validation import validate
from torchcdk.spec import Spec
from torchcdk.tasks import HANDLERS, TASKS, as_tensors
from torchcdk.text_files import read_text


def load_settings(
    path: Path | str | Mapping[str, Any], *, source: Path | str | None = None, in_layer: bool = True
) -> Spec:
    """Raises SettingsError with the file, the line and the likely fix. The model need not exist.

    A repository or a bundle is not read, and its spec says so.

    Args:
        path: A settings file, or its keys, whose paths are then relative to the current folder.
        source: The model's file or address, in place of the file's `source` or `export`.
        in_layer: Whether `model` must lie under /opt, as it does in all that torchcdk packages.
    """
    document = (
        Document(Path.cwd() / "settings", path)
        if isinstance(path, Mapping)
        else Document(Path(path))
    )
    with _reporting(document):
        modernize(document)
        spec = _spec(document, str(source) if source else None)
        if in_layer:
            _check_model_path(spec.model)
    return spec


def with_repository(
    spec: Spec, repository: Repository, contents: Contents | None = None
) -> tuple[Spec, list[str]]:
    """An unread spec with what its repository says, and the lines that tell of that.

    Args:
        contents: Those of the bundle that held the repository, if one did.
    """
    document = Document(spec.path, spec.mapping)
    with _reporting(document):
        modernize(document)
        taken = take(repository, document.data)
        source = str(contents.source if contents else spec.remote_source or spec.source)
        return _spec(document, source, taken, contents), taken.lines


def with_bundle(spec: Spec, contents: Contents) -> Spec:
    """An unread spec with what its bundle holds."""
    document = Document(spec.path, spec.mapping)
    with _reporting(document):
        modernize(document)
        return _spec(document, str(contents.source), contents=contents)


def written_keys(spec: Spec) -> dict[str, Any]:
    document = Document(spec.path, spec.mapping)
    modernize(document)
    return document.data


@contextmanager
def _reporting(document: Document) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        raise document.report(mistake) from None
    except ExceptionGroup as group:
        raise document.report(*(e for e in group.exceptions if isinstance(e, Mistake))) from None


def _spec(
    document: Document,
    override: str | None,
    taken: Taken | None = None,
    contents: Contents | None = None,
) -> Spec:
    folder = document.path.absolute().parent
    named = override or document.data.get("source")
    hub = HubAddress.parse(named)
    remote_source = check_pin(hub, is_key=not override) if hub else _address(named, ("source",))
    source = None if remote_source else named_path(Path.cwd() if override else folder, named)
    data = with_contents(document.data, contents) if contents else document.data
    signature_file = named_file(folder, data.get("signature"), ("signature",))
    signature = read_signature(signature_file) if signature_file else []
    is_unopened = not (hub or taken or contents) and names_bundle(data, source, remote_source)
    if is_unopened:
        data, signature = stand_in_keys(data), []
    is_bundled = is_unopened or (contents and not taken)
    stand_in = None if is_bundled else stand_in_task(data, source, on_hub=bool(hub))
    if stand_in:
        own = {"name": hub.name.rpartition("/")[2] if hub else Path(str(source)).name}
        own |= taken.keys if taken else {"handler": stand_in}
        data = own | data | {"engine": data.get("engine") or "auto", "handler": own["handler"]}
    task = _task(data, source)
    keys = validate(_filled(data, task, signature))
    if not stand_in:
        _check_preset_statistics(keys, data)
        _check_preset_crop(keys, data)
    if keys.source and keys.export:
        raise Mistake(("export",), "`source` already gives the model. Keep only one of them.")

    labels = named_file(folder, keys.labels, ("labels",))
    own_labels = taken.labels if taken else contents.labels if contents else ()
    model_fn = contents.model_fn if contents else None
    remote_tokenizer = _address(keys.tokenizer, ("tokenizer",))
    examples = [keys.examples] if isinstance(keys.examples, str) else keys.examples or []
    spec = Spec(
        path=folder.resolve() / document.path.name,
        name=keys.name,
        task=task,
        task_keys={key: getattr(keys, key) for key in TASKS[task].keys.model_fields},
        model=keys.model,
        source=source,
        remote_source=remote_source,
        export=None if override else named_file(folder, keys.export, ("export",)),
        model_file=model_fn or named_file(folder, keys.model_file, ("model_file",)),
        weights=keys.weights,
        has_model_fn=bool(model_fn),
        bundle=(remote_source or str(source)) if is_unopened else None,
        original=contents.original if contents else None,
        assembly=taken.assembly if taken else None,
        unread=is_unopened or bool(stand_in and not taken),
        mapping=document.mapping,
        engine=choose_engine(keys, source, remote_source),
        auto_engine=keys.engine == "auto",
        grad=keys.grad,
        optimize=keys.optimize,
        explain=keys.explain,
        metrics=keys.metrics,
        quantize=keys.quantize,
        examples=tuple(
            file
            for n, name in enumerate(examples)
            for file in named_files(folder, name, ("examples", n))
        ),
        tolerance=keys.tolerance,
        inputs=resolve_inputs(keys, signature),
        outputs=resolve_outputs(keys),
        labels=parse_labels(read_text(labels), labels) if labels else own_labels,
        tokenizer=None if remote_tokenizer else named_path(folder, keys.tokenizer),
        remote_tokenizer=remote_tokenizer,
        max_length=keys.max_length,
        truncation_side=keys.truncation_side,
        truncate=keys.truncate,
        prompts=keys.prompts or {},
        accept=(keys.accept,) if isinstance(keys.accept, str) else tuple(keys.accept or ()),
    )
    if spec.unread:
        return spec
    if TASKS[task].reads_rows:
        output = table_output(spec.outputs, keys)
        kept = {"keep": kept_columns(spec.task_keys["keep"], output)}
        spec = spec.model_copy(update={"outputs": (output,), "task_keys": kept})
    if not (keys.tokenizer or taken) and any(given.encoding == "text" for given in spec.inputs):
        raise Mistake(
            ("handler",) if keys.handler else ("input",),
            "Text needs the model's tokenizer. Add `tokenizer: tokenizer.json`.",
        )
    if TASKS[task].cpp and not _keeps_inputs(spec):
        spec = as_tensors(spec)
    if TASKS[spec.task].cpp and not TASKS[task].extends_tensors:
        is_own = _keeps_inputs(spec) and spec.inputs[0].encoding == "image"
        for key in ({"return"} if is_own else {"input", "return"}) & document.data.keys():
            raise Mistake((key,), f"`{task}` has its own request and reply. Remove this key.")
    if TASKS[task].settle or (spec.assembly and spec.assembly.takes_images):
        if (TASKS[task].cpp or spec.assembly) and not _keeps_inputs(spec):
            raise Mistake(("input",), "This model takes one image. Remove the other inputs.")
        spec = spec.model_copy(
            update={"written_steps": written_steps(document.data if taken else data)}
        )
    warnings = document.lines(*idle_keys(document.data, keys, spec))
    return spec.model_copy(
        update={"warnings": warnings, "doubts": contents.doubts if contents else ()}
    )


def _keeps_inputs(spec: Spec) -> bool:
    """Whether the request is still the task's own, or one that the settings describe."""
    return [given.encoding for given in spec.inputs] == [TASKS[spec.task].defaults["input"]["type"]]


def _task(data: dict[str, Any], source: Path | None) -> str:
    handler = data.get("handler") or archive_preset(data, source)
    if handler and handler not in HANDLERS:
        validate({"handler": handler})
    return str(handler or "tensors")


def _filled(data: dict[str, Any], task: str, signature: list[Declared]) -> dict[str, Any]:
    if task in HANDLERS:
        data = with_defaults(data, task)
    return with_signature(data, signature) if signature else data


def _check_preset_statistics(keys: SettingsKeys, written: dict[str, Any]) -> None:
    first = keys.input[0] if isinstance(keys.input, list) else keys.input
    if first and first.channels == 1 and keys.normalize and "normalize" not in written:
        raise Mistake(
            ("input", "channels"),
            "The preset's ImageNet statistics are for three channels. Give the model's own, such "
            "as `normalize: {means: 0.5, stddevs: 0.5}`, or `normalize: null` for none.",
        )


def _check_preset_crop(keys: SettingsKeys, written: dict[str, Any]) -> None:
    first, given = keys.input, written.get("input")
    place: Place = ("input",)
    if isinstance(first, list) and isinstance(given, list) and given:
        first, given, place = first[0], given[0], ("input", 0)
    if not isinstance(first, InputKeys) or not isinstance(given, dict) or "crop" in given:
        return
    sides = first.resize if isinstance(first.resize, list) else [first.resize]
    if isinstance(first.crop, int) and any(side and side < first.crop for side in sides):
        raise Mistake(
            (*place, "resize"),
            f"The preset's crop of {first.crop} would pad so small an image with black. Give "
            "`crop` the size that the model takes, or write `crop: null` for none.",
        )


def _address(name: object, place: Place) -> str | None:
    if not isinstance(name, str) or not re.match(r"\w{2,}://", name):
        return None
    if place == ("source",) and re.fullmatch("(ssm|sagemaker)://.+", name):
        return name
    if not re.fullmatch(r"s3://[^/]+/.+|hf://[^@]+@[0-9a-f]{40}/.+", name):
        raise Mistake(
            place,
            "An address is s3://BUCKET/KEY, or hf://REPOSITORY@COMMIT/FILE with all 40 digits of "
            "the commit, so that what it names cannot change. A `source` with no /FILE is the "
            "whole repository, and a `source` may also follow ssm://NAME or sagemaker://GROUP.",
        )
    return name


def _check_model_path(model: str) -> None:
    parts = PurePosixPath(model).parts
    if parts[:2] != ("/", "opt") or len(parts) < 3 or ".." in parts or model.endswith("/"):
        raise Mistake(
            ("model",),
            "This is where the function finds the model, so it must be a file under /opt, such as "
            "/opt/model.ptc. Name the model on this machine with `source`.",
        )
