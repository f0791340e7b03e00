"""libtorch's own part of a function. A zip gets the one form of LZ4 that `bootstrap` reads."""

from pathlib import Path

import lz4.frame  # type: ignore[import-untyped]
import xxhash

from torchcdk.builder.function.libraries import install, strip
from torchcdk.builder.job import LibtorchJob, Report
from torchcdk.builder.toolchain import PINNED_TORCH

LIBTORCH = "libtorch_cpu.so"


def add_libtorch(job: LibtorchJob, out: Path) -> Report:
    """Packed, it is out/packed/<hash>/<name>.lz4. The hash names the folder to unpack it to."""
    library = (job.torch_dir or PINNED_TORCH) / "lib" / LIBTORCH
    if not job.pack:
        install(library, out / "lib" / LIBTORCH, "$ORIGIN")
        return Report()
    strip(library, stripped := out / LIBTORCH)
    packed = lz4.frame.compress(
        stripped.read_bytes(),
        compression_level=9,
        block_size=lz4.frame.BLOCKSIZE_MAX1MB,
        block_linked=False,
        store_size=True,
    )
    stripped.unlink()
    (folder := out / "packed" / xxhash.xxh3_64_hexdigest(packed)).mkdir(parents=True)
    (folder / f"{LIBTORCH}.lz4").write_bytes(packed)
    return Report()
