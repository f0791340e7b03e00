"""Packs libtorch for a zip, in the one form of LZ4 frame that `bootstrap` reads."""

import shutil
from pathlib import Path

import lz4.frame  # type: ignore[import-untyped]
import xxhash

from torchcdk.builder.function.libraries import strip
from torchcdk.builder.toolchain import work_folder


def install_packed(library: Path, out: Path) -> None:
    """Writes out/packed/<hash>/<name>.lz4. The hash names the folder that it is unpacked to."""
    release = library.parents[2].name
    with work_folder(f"pack-{release}") as work:
        packed = next((file for file in work.glob("*.lz4") if _hash(file) == file.stem), None)
        if packed is None:
            print("packing libtorch", flush=True)
            packed = _pack(library, work)
        target = out / "packed" / packed.stem / f"{library.name}.lz4"
        target.parent.mkdir(parents=True)
        shutil.copyfile(packed, target)


def _hash(file: Path) -> str:
    return xxhash.xxh3_64_hexdigest(file.read_bytes())


def _pack(library: Path, work: Path) -> Path:
    stripped, partial = work / "stripped", work / "partial"
    strip(library, stripped)
    partial.write_bytes(
        lz4.frame.compress(
            stripped.read_bytes(),
            compression_level=9,
            block_size=lz4.frame.BLOCKSIZE_MAX1MB,
            block_linked=False,
            store_size=True,
        )
    )
    stripped.unlink()
    return partial.replace(work / f"{_hash(partial)}.lz4")
