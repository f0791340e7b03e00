"""Makes the files of a function: its programs, their libraries, its assets and its notices."""

import shutil
import tempfile
from pathlib import Path

from torchcdk.builder.function.compile import compile_function
from torchcdk.builder.function.libraries import install, needed_libraries
from torchcdk.builder.function.libtorch import LIBTORCH
from torchcdk.builder.function.notices import notices
from torchcdk.builder.job import FunctionJob, FunctionReport
from torchcdk.builder.toolchain import PINNED_TORCH, PREFIX, SYSROOT


def build_function(job: FunctionJob, out: Path) -> FunctionReport:
    """Fills `out` as /var/task will be."""
    torch_dir = job.torch_dir or PINNED_TORCH
    with tempfile.TemporaryDirectory() as compiled:
        linking, licences = compile_function(job, torch_dir, Path(compiled))
        programs = sorted(Path(compiled).iterdir())
        libraries = needed_libraries(programs, [torch_dir / "lib", PREFIX / "lib"])
        for program in programs:
            # With nothing to unpack, the handler is itself the bootstrap.
            install(program, out / (program.name if programs[1:] else "bootstrap"), "$ORIGIN/lib")

    if LIBTORCH in libraries:
        # Nothing here links it, but a model that AOTInductor compiled does.
        libraries["libtorch.so"] = torch_dir / "lib" / "libtorch.so"
    for name, library in libraries.items():
        if name != LIBTORCH:
            install(library, out / "lib" / name, "$ORIGIN")

    if (job.sources / "assets").is_dir():
        shutil.copytree(job.sources / "assets", out / "assets", copy_function=shutil.copyfile)
    used = [*libraries.values(), PREFIX / "include" / "xxhash.h"]
    if "libcurl.so.4" in libraries and LIBTORCH in libraries:
        install(SYSROOT / "lib64" / "libresolv.so.2", out / "spare" / "libresolv.so.2", "$ORIGIN")
        used.append(SYSROOT / "lib64" / "libresolv.so.2")
    (out / "THIRD_PARTY_NOTICES.txt").write_text(notices(used, torch_dir, licences))
    return FunctionReport(
        warnings=tuple(linking.warnings),
        linked=tuple(linking.needed),
        needs_libtorch=LIBTORCH in libraries,
    )
