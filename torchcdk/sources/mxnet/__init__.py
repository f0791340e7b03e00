"""Translates an MXNet checkpoint to ONNX, with no MXNet."""

from collections.abc import Sequence
from pathlib import Path

from torchcdk.cache.files import content_hash, sha256_of
from torchcdk.cache.keys import key_of
from torchcdk.cache.store import cached
from torchcdk.model_files.model_server import Checkpoint
from torchcdk.progress import step
from torchcdk.sources.mxnet.translation import translate


def translated(checkpoint: Checkpoint, ranks: Sequence[int | None]) -> Path:
    """The ONNX file, in the cache. `ranks` are the inputs', for where the graph does not tell."""
    symbol, params = checkpoint.symbol, checkpoint.params

    def fill(entry: Path) -> None:
        with step(f"Translating {symbol.name}"):
            (entry / "model.onnx").write_bytes(translate(symbol, params, ranks).SerializeToString())

    translator = sorted(content_hash(file) for file in Path(__file__).parent.glob("*.py"))
    key = key_of("mxnet", translator, content_hash(symbol), sha256_of(params), ranks)
    return cached(key, fill) / "model.onnx"
