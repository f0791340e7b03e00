"""Writes `<model>.json`, which tells the handler what the layer holds."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import xxhash

from torchcdk.builder.job import LayerJob
from torchcdk.builder.study.shipment import Conversion, Shipment
from torchcdk.fitting.arguments import request_parts
from torchcdk.model_files.origin import Origin
from torchcdk.reference.fit import ModelFit
from torchcdk.reference.tensors import common_shape, fixed_sizes, type_name

_VERSION = 2


def write_manifest(
    job: LayerJob,
    origin: Origin,
    shipment: Shipment,
    conversion: Conversion,
    more: dict[str, object],
) -> None:
    is_new = conversion.quantize != "none" or any(
        feed.positions or feed.number for feed in shipment.fit.feeds
    )
    found = {
        "inputs": _inputs(shipment),
        "outputs": _outputs(shipment, conversion),
        "tuned": conversion.tuned,
        "operators": conversion.operators,
        "fit": _fit(job, shipment.fit),
        **more,
    }
    sha256 = origin.sha256 or sha256_of(shipment.source)
    save_manifest(job.name, sha256, shipment.target, conversion, found, is_new=is_new)


def save_manifest(
    name: str,
    sha256: str,
    model: Path,
    conversion: Conversion,
    found: Mapping[str, object],
    *,
    is_new: bool,
) -> None:
    """An update attaches the new layer to the old code first, and that refuses a version that it
    does not know. So only a layer that it cannot answer rightly with `is_new`."""
    manifest = {
        "version": _VERSION + is_new,
        "name": name,
        "sha256": sha256,
        "format": conversion.format,
        "quantize": conversion.quantize,
        **found,
        "files": {
            path.relative_to(model.parent).as_posix(): _fingerprint(path)
            for path in sorted(model.parent.rglob("*"))
            if path.is_file()
        },
    }
    file = model.with_name(f"{model.name}.json")
    file.write_text(json.dumps(manifest, indent=1), encoding="utf-8")


def _fit(job: LayerJob, fit: ModelFit) -> dict[str, object]:
    """With no feeds, the function passes on whatever tensors its handler makes."""
    has_bounds = not job.custom_handler and any(feed.sizes for feed in fit.feeds)
    is_idle = fit.passes_through and not has_bounds
    return fit.model_dump() | ({"feeds": ()} if is_idle else {})


def _inputs(shipment: Shipment) -> list[dict[str, object]]:
    if not shipment.trials:
        return []
    inputs = shipment.spec.inputs
    return [
        {
            "name": inputs[index].name + ".attention_mask" * (part == "attention_mask"),
            "type": type_name(tensor.dtype),
            "shape": fixed_sizes(inputs[index].shape),
        }
        for (index, part), tensor in zip(
            request_parts(inputs), shipment.trials[0].sample.given, strict=False
        )
    ]


def _outputs(shipment: Shipment, conversion: Conversion) -> list[dict[str, object]]:
    if not shipment.trials:
        return [{"name": name, "type": "", "shape": []} for name in conversion.output_names]
    return [
        {
            "name": name,
            "type": type_name(tensor.dtype),
            "shape": common_shape([trial.outputs.get(name, tensor) for trial in shipment.trials]),
        }
        for name, tensor in shipment.trials[0].outputs.items()
    ]


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fingerprint(path: Path) -> dict[str, object]:
    return {"size": path.stat().st_size, "xxh3": xxhash.xxh3_64_hexdigest(path.read_bytes())}
