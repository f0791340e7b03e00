"""Writes `<model>.json`, which tells the handler what the layer holds."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import torch
import xxhash

from torchcdk.container.model.runner import type_name
from torchcdk.container.model.samples import argument_fields
from torchcdk.container.model.shipment import Order, Shipment
from torchcdk.model_files.origin import Origin

_VERSION = 1


def write_manifest(name: str, origin: Origin, order: Order, shipment: Shipment) -> None:
    folder = order.target.parent
    manifest = {
        "version": _VERSION,
        "name": name,
        "sha256": origin.sha256 or _sha256(order.source),
        "format": shipment.format,
        "rows_independent": shipment.rows_independent,
        "inputs": _inputs(order),
        "outputs": _outputs(order, shipment),
        "labels": origin.labels,
        "tuned": shipment.tuned,
        "operations": shipment.operations,
        "files": {
            path.relative_to(folder).as_posix(): _fingerprint(path)
            for path in sorted(folder.rglob("*"))
            if path.is_file()
        },
    }
    order.beside("json").write_text(json.dumps(manifest, indent=1), encoding="utf-8")


def _inputs(order: Order) -> list[dict[str, object]]:
    if not order.trials:
        return []
    return [
        {
            "name": name,
            "type": type_name(tensor.dtype),
            "shape": [size if isinstance(size, int) else -1 for size in field.shape],
        }
        for (name, field), tensor in zip(
            argument_fields(order.spec), order.trials[0].sample.tensors, strict=True
        )
    ]


def _outputs(order: Order, shipment: Shipment) -> list[dict[str, object]]:
    if not order.trials:
        return [{"name": name, "type": "", "shape": []} for name in shipment.output_names]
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
