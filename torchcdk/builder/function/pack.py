"""Packs libtorch for a zip, in the one form of LZ4 frame that `bootstrap` reads."""

from pathlib import Path

import lz4.frame  # type: ignore[import-untyped]
import xxhash

from torchcdk.builder.function.libraries import strip
from torchcdk.builder.job import PackJob, Report
from torchcdk.builder.toolchain import PINNED_TORCH

LIBTORCH = "libtorch_cpu.so"


def pack_libtorch(job: PackJob, out: Path) -> Report:
    """Writes out/packed/<hash>/<name>.lz4. The hash names the folder that it is unpacked to."""
    strip((job.torch_dir or PINNED_TORCH) / "lib" / LIBTORCH, stripped := out / LIBTORCH)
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
