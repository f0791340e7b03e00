"""Opens an MXNet checkpoint, by translating it to ONNX. It needs no MXNet."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torchcdk.cache import keys
from torchcdk.cache.store import cached
from torchcdk.progress import step
from torchcdk.settings.merging import keeps_photo, written_ranks
from torchcdk.settings.signature import read_signature
from torchcdk.settings.source import Source
from torchcdk.sources.mxnet.checkpoint import Checkpoint, read_checkpoint
from torchcdk.sources.python_handlers import idle_steps
from torchcdk.sources.sagemaker import idle_functions, inference_script

_TRANSLATION = "the graph as translated to ONNX (not with MXNet itself)"


def open_mxnet(source: Path, shown: str, written: dict[str, Any]) -> Source:
    checkpoint = read_checkpoint(source, shown)
    declared = read_signature(checkpoint.signature) if checkpoint.signature else []
    shapes = [one.shape for one in declared]
    photo = _photo_size(checkpoint, shapes) if keeps_photo(written) else None
    ranks = written_ranks(written)
    model = _translated(checkpoint, ranks if any(ranks) else [len(shape) for shape in shapes])

    among = f" (of {checkpoint.epochs} epochs)" if checkpoint.epochs > 1 else ""
    taken = f"{checkpoint.symbol.name} with {checkpoint.params.name}{among}, translated to ONNX"
    if checkpoint.labels and "labels" not in written:
        taken += f", and {len(checkpoint.labels)} labels from synset.txt"
    lines = [f"From {shown}: {taken}."]
    if photo:
        lines.append(
            f"As the stock vision service does, it takes a photo resized to {list(photo)} by "
            "OpenCV's bicubic filter, with no crop, in RGB from 0 to 255, not normalised. Keys "
            "that you give win."
        )
    script = inference_script(source, shown) if source.is_dir() else None
    return Source(
        path=model,
        keys={"name": checkpoint.name},
        photo=photo,
        signature=None if checkpoint.takes_photos else checkpoint.signature,
        labels=checkpoint.labels,
        python_handler=checkpoint.python_handler,
        original=_TRANSLATION,
        lines=tuple(lines),
        doubts=idle_functions(script, runs_model_fn=False)
        + idle_steps(checkpoint.python_handler, checkpoint.symbol.parent),
    )


def _photo_size(checkpoint: Checkpoint, shapes: list[list[int]]) -> tuple[int, int] | None:
    if checkpoint.takes_photos and not checkpoint.python_handler:
        match shapes:
            case [[_, 3, height, width]] if min(height, width) > 0:
                return height, width
    return None


def _translated(checkpoint: Checkpoint, ranks: Sequence[int | None]) -> Path:
    """The ONNX file, in the cache. `ranks` are the inputs', for where the graph does not tell."""
    symbol, params = checkpoint.symbol, checkpoint.params

    def fill(entry: Path) -> None:
        from torchcdk.sources.mxnet.translation import translate  # onnx is slow to import

        with step(f"Translating {symbol.name}"):
            (entry / "model.onnx").write_bytes(translate(symbol, params, ranks).SerializeToString())

    return cached(keys.translation(symbol, params, ranks), fill) / "model.onnx"
