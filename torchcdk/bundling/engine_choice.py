"""`engine: auto`: a spec's own engine if the model passes every check there, else its fallback."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from torchcdk.bundling.function import custom_program
from torchcdk.bundling.options import BuildOptions
from torchcdk.bundling.results import Package
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.cache import keys
from torchcdk.cache.store import cached
from torchcdk.doubts import Doubted
from torchcdk.engines import ENGINES
from torchcdk.errors import Refusal
from torchcdk.model_files.formats import detect_format
from torchcdk.progress import note
from torchcdk.sources.model_cache import cached_model
from torchcdk.spec import Spec

Build = Callable[[Builder, Spec, BuildOptions], Package]


def build_on_best_engine(
    build: Build, builder: Builder, spec: Spec, options: BuildOptions
) -> Package:
    package, reason = None, spec.engine_reason
    if spec.fallback and options.handler_dir:
        program = custom_program(builder, options.handler_dir, options)
        spec = spec if program.links(spec.engine) else spec.fallback
        reason = "the custom handler is written for it."
    elif spec.fallback:
        package, obstacle = _try(partial(build, builder, spec, options), spec, options.rebuild)
        options = replace(options, rebuild=False)  # the model has just been made again
        if obstacle:
            spec = spec.fallback
            reason = f"{spec.engine_reason} {obstacle}"
    note(f"The engine is {spec.engine}, because {reason}")
    return package or build(builder, spec, options)


def _try(build: Callable[[], Package], spec: Spec, rebuild: bool) -> tuple[Package | None, str]:
    """The package, if it was built just now, and what stands in its way. That is kept."""
    package: Package | None = None

    def attempt() -> str:
        nonlocal package
        try:
            package = build()
        except Refusal as refusal:
            if not _fallback_takes(spec):
                raise
            return str(refusal)
        except Doubted as doubted:
            if not (doubted.is_of_the_engine and _fallback_takes(spec)):
                raise
            return doubted.causes
        return ""

    # A rebuild may make another model, so its key is known only afterwards.
    fresh = attempt() if rebuild else None

    def fill(entry: Path) -> None:
        (entry / "obstacle").write_text(attempt() if fresh is None else fresh, "utf-8")

    key = keys.obstacle(spec, cached_model(spec, rebuild=False).key)
    obstacle = (cached(key, fill, refresh=rebuild) / "obstacle").read_text("utf-8")
    return package, obstacle


def _fallback_takes(spec: Spec) -> bool:
    """An export script, or an address, shows its format only once it has given its file."""
    assert spec.fallback
    if spec.assembly:
        return True
    with cached_model(spec, rebuild=False).file() as file:
        return detect_format(file) in ENGINES[spec.fallback.engine].converters
