"""Reads a settings file, and the files that it names, into a Spec."""

import os
import re
from pathlib import Path, PurePosixPath
from typing import Any

from torchcdk.model_files.labels import parse_labels
from torchcdk.settings.defaults import with_defaults
from torchcdk.settings.dialects import modernize
from torchcdk.settings.document import Document, Mistake, Place, nearest
from torchcdk.settings.idle_keys import idle_keys
from torchcdk.settings.inputs import resolve_inputs
from torchcdk.settings.outputs import resolve_outputs
from torchcdk.settings.schema import InputKeys, SettingsKeys
from torchcdk.settings.signature import Declared, read_signature, with_signature
from torchcdk.settings.source import archive_preset, choose_engine
from torchcdk.settings.validation import validate
from torchcdk.spec import Spec
from torchcdk.tasks import HANDLERS, TASKS, as_tensors
from torchcdk.text_files import read_text


def load_settings(path: Path, *, source: Path | str | None = None, in_layer: bool = True) -> Spec:
    """Raises SettingsError with the file, the line and the likely fix. The model need not exist.

    Args:
        source: The model's file or address, in place of the file's `source` or `export`.
        in_layer: Whether `model` must lie under /opt, as it does in all that torchcdk packages.
    """
    document = Document(Path(path))
    try:
        spec = _spec(document, str(source) if source else None)
        if in_layer:
            _check_model_path(spec.model)
    except Mistake as mistake:
        raise document.report(mistake) from None
    except ExceptionGroup as group:
        raise document.report(*(e for e in group.exceptions if isinstance(e, Mistake))) from None
    return spec


def _spec(document: Document, override: str | None) -> Spec:
    modernize(document)
    folder = document.path.absolute().parent
    named = override or document.data.get("source")
    remote_source = _address(named, ("source",))
    source = None if remote_source else _path(Path.cwd() if override else folder, named)
    signature_file = _file(folder, document.data.get("signature"), ("signature",))
    signature = read_signature(signature_file) if signature_file else []
    task = _task(document.data, source)
    keys = validate(_filled(document.data, task, signature))
    _check_preset_statistics(keys, document.data)
    _check_preset_crop(keys, document.data)
    if keys.source and keys.export:
        raise Mistake(("export",), "`source` already gives the model. Keep only one of them.")

    labels = _file(folder, keys.labels, ("labels",))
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
        export=None if override else _file(folder, keys.export, ("export",)),
        model_file=_file(folder, keys.model_file, ("model_file",)),
        engine=choose_engine(keys, source, remote_source),
        grad=keys.grad,
        optimize=keys.optimize,
        explain=keys.explain,
        metrics=keys.metrics,
        quantize=keys.quantize,
        examples=tuple(
            file
            for n, name in enumerate(examples)
            if (file := _file(folder, name, ("examples", n)))
        ),
        tolerance=keys.tolerance,
        inputs=resolve_inputs(keys, signature),
        outputs=resolve_outputs(keys),
        labels=parse_labels(read_text(labels), labels) if labels else (),
        tokenizer=None if remote_tokenizer else _path(folder, keys.tokenizer),
        remote_tokenizer=remote_tokenizer,
        max_length=keys.max_length,
    )
    if keys.tokenizer is None and any(given.encoding == "text" for given in spec.inputs):
        raise Mistake(
            ("handler",) if keys.handler else ("input",),
            "Text needs the model's tokenizer. Add `tokenizer: tokenizer.json`.",
        )
    if TASKS[task].cpp and not _keeps_inputs(spec):
        spec = as_tensors(spec)
    if TASKS[spec.task].cpp and not TASKS[task].extends_tensors:
        for key in {"input", "return"} & document.data.keys():
            raise Mistake((key,), f"`{task}` has its own request and reply. Remove this key.")
    warnings = document.lines(*idle_keys(document.data, keys, spec))
    return spec.model_copy(update={"warnings": warnings})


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
    if not re.fullmatch(r"s3://[^/]+/.+|hf://[^@]+@[0-9a-f]{40}/.+", name):
        raise Mistake(
            place,
            "An address is s3://BUCKET/KEY, or hf://REPOSITORY@COMMIT/FILE with all 40 digits of "
            "the commit, so that what it names cannot change.",
        )
    return name


def _path(folder: Path, name: object) -> Path | None:
    """Backslashes separate folders everywhere, so that a file written on Windows works in CI."""
    if not isinstance(name, str) or not name:
        return None
    path = Path(name.replace("\\", "/"))
    return (folder / (path.expanduser() if path.parts[:1] == ("~",) else path)).resolve()


def _file(folder: Path, name: object, place: Place) -> Path | None:
    path = _path(folder, name)
    if path is None or os.path.isfile(path):  # noqa: PTH113  (it takes a name that is too long)
        return path
    if os.path.isdir(path):  # noqa: PTH112
        fix = "List its files, one by one." if place[0] == "examples" else "Name the file in it."
        raise Mistake(place, f"{path} is a folder. {fix}")
    others = (file.name for file in path.parent.glob("*") if file.is_file())
    guess = nearest(path.name, others)
    fix = f"Did you mean `{guess}`?" if guess else "Paths are relative to the settings file."
    raise Mistake(place, f"There is no file {path}. {fix}")


def _check_model_path(model: str) -> None:
    parts = PurePosixPath(model).parts
    if parts[:2] != ("/", "opt") or len(parts) < 3 or ".." in parts or model.endswith("/"):
        raise Mistake(
            ("model",),
            "This is where the function finds the model, so it must be a file under /opt, such as "
            "/opt/model.ptc. Name the model on this machine with `source`.",
        )
