"""What the model file itself settles: the engine, and an archive's preset."""

import os
import re
from pathlib import Path
from typing import Any

from torchcdk.engines import ENGINES, LIBTORCH, ONNXRUNTIME, default_engine
from torchcdk.errors import BuildError
from torchcdk.model_files.archive import read_archive
from torchcdk.model_files.formats import ModelFormat, detect_format
from torchcdk.settings.document import Mistake
from torchcdk.settings.hub_address import HubAddress
from torchcdk.settings.repository import readers
from torchcdk.settings.schema import SettingsKeys
from torchcdk.tasks import HANDLERS

_ONNX = re.compile(r"\.onnx($|\?)", re.IGNORECASE)


def source_format(source: Path | None) -> ModelFormat | None:
    """A model that is not there yet is judged by its name. The build reports its absence."""
    if source is None:
        return None
    try:
        return detect_format(source)
    except OSError:
        return ModelFormat.ONNX if source.suffix.lower() == ".onnx" else None


def check_pin(address: HubAddress, *, is_key: bool) -> str:
    """Asks the hub only to word a refusal."""
    if address.is_pinned:
        return str(address)
    refusal = "A repository needs all 40 digits of its commit, so that what it names cannot change."
    try:
        pin = address.pinned()
    except BuildError as error:
        fix = f"Write hf://{address.name}@COMMIT. {error}"
    else:
        fix = f"Write:\n    source: {pin}" if is_key else f'Write:\n    source="{pin}"'
    raise Mistake(("source",), f"{refusal} {fix}")


def stand_in_task(data: dict[str, Any], source: Path | None, *, on_hub: bool) -> str | None:
    """For a repository, a task to check the keys against until it is read. Else None."""
    if not (on_hub or (source and _is_folder(source, data))):
        return None
    if data.get("model_file"):
        raise Mistake(("model_file",), "A repository's class is transformers' own. Remove this.")
    handler = data.get("handler") or "text_embedder"
    if handler in HANDLERS and handler not in readers():
        raise Mistake(
            ("handler",),
            f"A repository or a folder can have only these tasks: {', '.join(readers())}. For "
            "another, name the model's own file as `source`.",
        )
    return str(handler)


def _is_folder(source: Path, data: dict[str, Any]) -> bool:
    """Weights are seldom in git, so one that is not there is judged by its name and its keys."""
    if os.path.exists(source):  # noqa: PTH110  (it takes a name that is too long)
        return source.is_dir()
    described = data.keys() & {"input", "return", "signature", "model_file"}
    is_file = re.fullmatch(r"\.[a-z]{2,}\d?", source.suffix.lower())  # not the 5 of "bge-v1.5"
    handler = data.get("handler")
    is_whole = handler == "image_classifier" or data.keys() >= {"handler", "tokenizer"}
    return not (is_file or described or is_whole) and handler in (None, *readers())


def archive_preset(data: dict[str, Any], source: Path | None) -> str | None:
    """A TorchServe archive's built-in handler, unless the settings say all that it would."""
    given = data.get("input")
    typed = isinstance(given, list) or (isinstance(given, dict) and "type" in given)
    described = typed or "signature" in data
    if source is None or (described and "return" in data):
        return None
    if not described and source.suffix.lower() == ".mar" and not source.is_file():
        raise Mistake(("source",), f"There is no file {source} to take the handler from.")
    if source_format(source) is not ModelFormat.ARCHIVE:
        return None

    archive = read_archive(source)
    if archive.handler in HANDLERS and not archive.python_handler:
        return archive.handler
    if described:
        return None
    kind = "is Python code, and no Python runs" if archive.python_handler else "has no preset"
    raise Mistake(
        ("source",),
        f"The archive's handler, {archive.handler}, {kind} in a torchcdk function. Say what it "
        f"does with `input` and `return`, or with `handler`: {', '.join(HANDLERS)}.",
    )


def choose_engine(keys: SettingsKeys, source: Path | None, address: str | None) -> str:
    found = ModelFormat.ONNX if address and _ONNX.search(address) else source_format(source)
    if keys.engine == "auto":
        # The build tries this one first.
        wants_gradients = (keys.explain or keys.grad or keys.optimize) and not keys.quantize
        engine = LIBTORCH if wants_gradients and found is not ModelFormat.ONNX else ONNXRUNTIME
    else:
        engine = ENGINES[keys.engine] if keys.engine else default_engine(found)
    if found is ModelFormat.ONNX and found not in engine.converters:
        raise Mistake(("engine",), f"{engine.name} cannot run an ONNX model. Remove this key.")
    if keys.quantize and not engine.quantizes:
        raise Mistake(("quantize",), "Only ONNX Runtime runs int8. Add `engine: onnxruntime`.")
    if keys.explain and not engine.has_autograd:
        raise Mistake(
            ("explain",), "This needs gradients, so a PyTorch model and `engine: libtorch`."
        )
    return engine.name
