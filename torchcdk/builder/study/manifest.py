"""Writes `<model>.json`, which tells the handler what the layer holds."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import torch
import xxhash

from torchcdk.builder.job import LayerJob
from torchcdk.builder.study.shipment import Conversion, Order
from torchcdk.fitting.arguments import released_parts
from torchcdk.model_files.origin import Origin
from torchcdk.reference.tensors import type_name


def write_manifest(
    job: LayerJob, origin: Origin, order: Order, conversion: Conversion, more: dict[str, object]
) -> None:
    fit, is_needed = _fit(job, order)
    folder = order.target.parent
    manifest: dict[str, object] = {
        "version": _version(order, is_needed or bool(conversion.operators)),
        "name": job.name,
        "sha256": origin.sha256 or _sha256(order.source),
        "format": conversion.format,
        "rows_independent": conversion.rows_independent,
        "inputs": _inputs(order),
        "outputs": _outputs(order, conversion),
        "labels": origin.labels,
        "tuned": conversion.tuned,
        **more,
        "files": {
            path.relative_to(folder).as_posix(): _fingerprint(path)
            for path in sorted(folder.rglob("*"))
            if path.is_file()
        },
    }
    if conversion.operators:
        manifest["operators"] = conversion.operators
    if fit:
        manifest["fit"] = fit
    order.beside("json").write_text(json.dumps(manifest, indent=1), encoding="utf-8")


def _version(order: Order, needs_fit: bool) -> int:
    if any(feed.positions for feed in order.fit.feeds):
        return 3
    return 2 if needs_fit else 1


def _fit(job: LayerJob, order: Order) -> tuple[dict[str, object] | None, bool]:
    """The fit, if it says anything, and whether a function that ignored it would answer wrongly.

    An update attaches the new layer to the old code first, so a layer asks for a new function only
    where it must.
    """
    fit = order.fit
    if job.by_position or not order.trials:
        return None, False
    unusual = any(one.activation != "softmax" or one.classes == 1 for one in fit.scores.values())
    is_needed = bool(not fit.passes_through or fit.mask or unusual or fit.findings)
    has_bounds = not job.custom_handler and any(feed.sizes for feed in fit.feeds)
    if fit.passes_through and not has_bounds:
        fit = fit.model_copy(update={"feeds": ()})
    return fit.model_dump() if is_needed or has_bounds or fit.most_tokens else None, is_needed


def _inputs(order: Order) -> list[dict[str, object]]:
    if not order.trials:
        return []
    inputs = order.spec.inputs
    return [
        {
            "name": inputs[index].name + ".attention_mask" * (part == "attention_mask"),
            "type": type_name(tensor.dtype),
            "shape": [size if isinstance(size, int) else -1 for size in inputs[index].shape],
        }
        for (index, part), tensor in zip(
            released_parts(inputs), order.trials[0].sample.given, strict=False
        )
    ]


def _outputs(order: Order, conversion: Conversion) -> list[dict[str, object]]:
    if not order.trials:
        return [{"name": name, "type": "", "shape": []} for name in conversion.output_names]
    return [
        {
            "name": name,
            "type": type_name(tensor.dtype),
            "shape": common_shape([trial.outputs.get(name, tensor) for trial in order.trials]),
        }
        for name, tensor in order.trials[0].outputs.items()
    ]


def common_shape(tensors: Sequence[torch.Tensor]) -> list[int]:
    """The first tensor's shape, with -1 where the others differ from it."""
    return [
        size if all(other.shape[axis : axis + 1] == (size,) for other in tensors) else -1
        for axis, size in enumerate(tensors[0].shape)
    ]


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fingerprint(path: Path) -> dict[str, object]:
    return {"size": path.stat().st_size, "xxh3": xxhash.xxh3_64_hexdigest(path.read_bytes())}
