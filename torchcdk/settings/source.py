"""What the model file itself settles: the engine, and an archive's preset."""

import re
from pathlib import Path
from typing import Any

from torchcdk.engines import ENGINES, default_engine
from torchcdk.model_files.archive import read_archive
from torchcdk.model_files.formats import ModelFormat, detect_format
from torchcdk.settings.document import Mistake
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
