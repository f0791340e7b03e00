"""The keys of settings whose `source` is a bundle, before it is opened and after."""

from pathlib import Path, PurePosixPath
from typing import Any

from torchcdk.model_files.bundle import Contents, has_bundle_name, is_bundle
from torchcdk.settings.document import Mistake
from torchcdk.tasks import HANDLERS, TASKS

_OF_THE_REQUEST = ("handler", "input", "normalize", "return", "signature")
_STAND_IN = {"input": {"type": "float", "shape": [-1]}, "return": {"output": {}}}


def names_bundle(data: dict[str, Any], source: Path | None, address: str | None) -> bool:
    if address:
        name = PurePosixPath(address.partition("?versionId=")[0]).name
        # These may be ordinary models too, which settings that describe a request can serve as is.
        if name.endswith((".mar", ".model")):
            return not _describes_request(data)
        return has_bundle_name(name)
    if source is None:
        return False
    # A repository has no `model_file`, so this folder is for the `model_fn` in it.
    is_model_dir = data.get("model_file") and source.is_dir()
    return is_bundle(source) or bool(is_model_dir and not (source / "config.json").exists())


def stand_in_keys(data: dict[str, Any]) -> dict[str, Any]:
    """Without those that can be judged only together with the bundle's own."""
    kept = {key: value for key, value in data.items() if key not in _OF_THE_REQUEST}
    return kept | _STAND_IN | {"engine": data.get("engine") or "auto"}


def with_contents(data: dict[str, Any], contents: Contents) -> dict[str, Any]:
    data = contents.keys | data
    if contents.python_handler and not _describes_request(data):
        raise Mistake(
            ("source",),
            f"The archive's handler, {contents.python_handler}, is Python code of its own, and no "
            "Python runs in a torchcdk function. Say what it does with `input` and `return`, or "
            f"with `handler`: {', '.join(HANDLERS)}.",
        )
    if contents.tokenizer and "text" in _input_types(data):
        data = {"tokenizer": str(contents.tokenizer)} | data
    if contents.photo and keeps_photo(data):
        return _as_the_vision_service(data, contents.photo)
    if contents.signature and not _describes_request(data):
        return {"signature": str(contents.signature)} | data
    return data


def keeps_photo(data: dict[str, Any]) -> bool:
    """Whether the settings leave the request one photo, or say nothing of it."""
    return _input_types(data) in ([], ["image"])


def written_ranks(data: dict[str, Any]) -> list[int | None]:
    """Of each input, where the settings show it."""
    if _input_types(data) == ["image"]:
        return [4]
    shapes = (keys.get("shape") for keys in _inputs(data))
    return [len(shape) if isinstance(shape, list) else None for shape in shapes]


def _as_the_vision_service(data: dict[str, Any], size: tuple[int, int]) -> dict[str, Any]:
    if data.get("input") and len(_inputs(data)) != 1:
        return data
    given = (_inputs(data) or [{}])[0]
    own = {"resize": list(size), "crop": None, "divide": None, "interpolation": "opencv_bicubic"}
    if given.get("letterbox") or given.get("fit_inside"):
        del own["resize"]
    # A half that is left out must not come from the preset, whose pixels run from 0 to 1.
    statistics = data.get("normalize")
    if isinstance(statistics, dict):
        statistics = {"means": 0, "stddevs": 1} | statistics
    merged = [own | given] if isinstance(data.get("input"), list) else own | given
    handler = data.get("handler") or "image_classifier"
    return data | {"handler": handler, "input": merged, "normalize": statistics}


def _describes_request(data: dict[str, Any]) -> bool:
    return bool(data.get("handler") or data.get("signature") or _input_types(data))


def _input_types(data: dict[str, Any]) -> list[object]:
    if written := [keys["type"] for keys in _inputs(data) if "type" in keys]:
        return written
    handler = data.get("handler")
    preset = TASKS[handler].defaults if handler in HANDLERS else {}
    return [keys.get("type") for keys in _inputs(dict(preset))]


def _inputs(data: dict[str, Any]) -> list[dict[str, Any]]:
    given = data.get("input")
    entries = given if isinstance(given, list) else [given]
    return [keys for keys in entries if isinstance(keys, dict)]
