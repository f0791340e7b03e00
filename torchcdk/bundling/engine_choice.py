"""`engine: auto`: ONNX Runtime if the model converts and passes every check there."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from torchcdk.builder.job import MISFIT
from torchcdk.bundling.function import read_sources
from torchcdk.bundling.options import BuildOptions, Package
from torchcdk.bundling.toolchain.launcher import Builder, R
from torchcdk.cache.files import content_hash
from torchcdk.cache.keys import digest, key_of, library_sources, python_sources, toolchain_key
from torchcdk.cache.store import cached
from torchcdk.doubts import Doubted
from torchcdk.engines import LIBTORCH, ONNXRUNTIME, Engine
from torchcdk.errors import BuildError
from torchcdk.model_files.formats import detect_format
from torchcdk.progress import note
from torchcdk.sources.model_cache import cached_model
from torchcdk.spec import Spec

Build = Callable[[Builder, Spec, BuildOptions], Package]

_PATHS = {"path", "source", "export", "model_file", "examples", "tokenizer", "warnings"}


class _Refused(BuildError):
    """The builder ran, and would not have the model. It would say the same again."""


class _Trying(Builder):
    """Tells the engine's refusal from a fault of the settings, the machine or the network."""

    def order(self, title: str, job: Mapping[str, object], out: Path, report: type[R]) -> R:
        self.python()
        try:
            return super().order(title, job, out, report)
        except BuildError as error:
            is_machines = job["kind"] == "function" or str(error).startswith("The builder ")
            if is_machines or (out / MISFIT).exists():
                raise
            raise _Refused(str(error)) from None


def build_on_best_engine(build: Build, spec: Spec, options: BuildOptions) -> Package:
    package = None
    if settled := _settled(spec, options):
        engine, reason = settled
    else:
        package, obstacle = _try_onnxruntime(build, _on(ONNXRUNTIME, spec), options)
        options = replace(options, rebuild=False)  # the model has just been made again
        engine, reason = ONNXRUNTIME, "the model converts and passes its checks there."
        if obstacle:
            package, engine, reason = None, LIBTORCH, f"{ONNXRUNTIME.name} will not do. {obstacle}"
    line = f"The engine is {engine.name}, because {reason}"
    note(line)
    package = package or build(Builder(options.builder), _on(engine, spec), options)
    return replace(package, report=replace(package.report, engine_choice=line))


def _on(engine: Engine, spec: Spec) -> Spec:
    return spec.model_copy(update={"engine": engine.name, "auto_engine": False})


def _settled(spec: Spec, options: BuildOptions) -> tuple[Engine, str] | None:
    if spec.quantize:
        return ONNXRUNTIME, "`quantize` needs it."
    for key in ("explain", "grad", "optimize"):
        if getattr(spec, key) and spec.engine == LIBTORCH.name:
            return LIBTORCH, f"`{key}` needs it."
    if options.handler_dir:
        word = f"{ONNXRUNTIME.name}_engine".encode()
        named = any(word in text for text in read_sources(options.handler_dir).values())
        return ONNXRUNTIME if named else LIBTORCH, "the custom handler is written for it."
    return None


def _try_onnxruntime(build: Build, spec: Spec, options: BuildOptions) -> tuple[Package | None, str]:
    """The package, if it was built just now, and what stands in its way. That is kept."""
    package: Package | None = None

    def attempt() -> str:
        nonlocal package
        try:
            package = build(_Trying(options.builder), spec, options)
        except _Refused as refusal:
            if _has_no_other_engine(spec):
                raise
            return str(refusal)
        except Doubted as doubted:
            if _has_no_other_engine(spec) or not doubted.is_of_the_engine:
                raise
            return doubted.causes
        return ""

    # A rebuild may make another model, so its key is known only afterwards.
    fresh = attempt() if options.rebuild else None

    def fill(entry: Path) -> None:
        (entry / "obstacle").write_text(attempt() if fresh is None else fresh, "utf-8")

    entry = cached(_key(spec), fill, refresh=options.rebuild)
    return package, (entry / "obstacle").read_text("utf-8")


def _has_no_other_engine(spec: Spec) -> bool:
    if spec.assembly:
        return False
    with cached_model(spec, rebuild=False).file() as file:
        return detect_format(file) not in LIBTORCH.converters


def _key(spec: Spec) -> str:
    return key_of(
        "engine",
        toolchain_key(),
        digest(python_sources()),
        digest(library_sources()),
        cached_model(spec, rebuild=False).key,
        [
            content_hash(file)
            for file in (*spec.examples, spec.tokenizer)
            if file and file.is_file()
        ],
        spec.model_dump_json(exclude=_PATHS),
    )
