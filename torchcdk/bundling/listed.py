"""A function of listed models: each is built and checked alone, and then they are joined."""

import zipfile
from dataclasses import replace
from pathlib import Path

from torchcdk.builder.job import ARTIFACT, CheckReport
from torchcdk.bundling.function import compile_program
from torchcdk.bundling.hooks import hooked_probe, sharing_requirements, with_runtime
from torchcdk.bundling.image import with_image
from torchcdk.bundling.options import BuildOptions
from torchcdk.bundling.package import build_package, build_zips, tell
from torchcdk.bundling.results import (
    Artifact,
    FunctionCode,
    FunctionPackage,
    JoinedPackage,
    Package,
    unzipped_bytes,
)
from torchcdk.bundling.sizes import joined_size_problem
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.cache import keys
from torchcdk.cache.store import cached
from torchcdk.codegen import libraries, listing_main_file
from torchcdk.codegen.plan import PLAN, joined_plan, model_folder
from torchcdk.errors import BuildError, TorchCdkError
from torchcdk.lineup import Lineup
from torchcdk.progress import note, warn
from torchcdk.sources.script.runs import one_build
from torchcdk.spec import Spec
from torchcdk.zips import copy_member, zip_member

_ASSETS = "assets/"


@one_build()
def build_models(specs: Lineup[Spec], options: BuildOptions | None = None) -> FunctionPackage:
    """Builds whatever the cache lacks of a function, whether or not its models are listed."""
    options = options or BuildOptions()
    if not specs.names:
        return build_package(specs.models[0], options)
    _refuse_misfits(specs, options)
    builder = Builder(options.builder)
    models = _on_one_engine(sharing_requirements(specs), replace(options, s3_client=False))
    function, layer = _joined_function(builder, models, options), _joined_layer(models)
    too_large = joined_size_problem(models, function, layer, image=options.packaging == "image")
    if too_large and not options.any_size:
        raise BuildError(too_large)
    checked = _check_together(builder, models, function, layer, rebuild=options.rebuild)
    tell(specs.models[0], checked)
    if too_large:
        warn(f"{too_large}\nIt runs on this machine as it is.")
    package = JoinedPackage(function=function, layer=layer, checked=checked, alone=models)
    return with_image(package, options)


def _refuse_misfits(specs: Lineup[Spec], options: BuildOptions) -> None:
    if options.handler_dir:
        raise BuildError(
            "A hand-edited handler serves one model, but the settings list `models`. Give that "
            "model a function of its own, or move the handler's work to its `hooks`."
        )
    for name, spec in specs.named().items():
        if not spec.is_table and any("model" in (one.name, *one.columns) for one in spec.inputs):
            raise BuildError(
                f"{name} has an input or a column named `model`, but that field of a request "
                "picks one of the `models`. Rename it."
            )


def _on_one_engine(specs: Lineup[Spec], options: BuildOptions) -> Lineup[Package]:
    """With `engine: auto`, one model that falls back takes the others with it."""
    built = {name: _alone(name, spec, options) for name, spec in specs.named().items()}
    on_libtorch = [name for name, package in built.items() if package.spec.engine == "libtorch"]
    for name, spec in specs.named().items():
        if not on_libtorch or name in on_libtorch:
            continue
        if not spec.fallback:
            raise BuildError(
                f"{name} runs only on {spec.engine}, and {on_libtorch[0]} only on libtorch. All "
                "models of a function run on one engine, so give each a function of its own."
            )
        reason = f"{on_libtorch[0]} needs it, and all models of a function run on one engine."
        fallback = spec.fallback.model_copy(update={"engine_reason": reason})
        built[name] = _alone(name, fallback, replace(options, rebuild=False))
    return Lineup(tuple(built.values()), specs.names)


def _alone(name: str, spec: Spec, options: BuildOptions) -> Package:
    note(f"The model {name}:")
    try:
        return build_zips(spec, options)
    except TorchCdkError as error:
        error.args = (f"The model {name}: {error}",)
        raise


def _joined_function(
    builder: Builder, models: Lineup[Package], options: BuildOptions
) -> FunctionCode:
    specs = [package.spec for package in models]
    program = compile_program(
        builder,
        {"main.cpp": listing_main_file(specs, s3_client=options.s3_client).encode()},
        libraries=libraries(*specs, s3_client=options.s3_client),
        pack=options.packs,
    )

    def fill(entry: Path) -> None:
        with zipfile.ZipFile(entry / ARTIFACT, "w") as joined:
            plans = {
                name: _add_assets(package.function, model_folder(name), joined)
                for name, package in models.named().items()
            }
            joined.writestr(zip_member(_ASSETS + PLAN), joined_plan(plans))

    key = keys.listed("assets", models.map(lambda package: package.function.key).named())
    parts = (*program.parts, cached(key, fill) / ARTIFACT)
    function = replace(program, parts=parts, key=keys.function(program.key, key))
    return with_runtime(builder, function, specs)


def _add_assets(function: FunctionCode, folder: str, joined: zipfile.ZipFile) -> bytes:
    """Copies all but the plan into their own folder, and gives the plan."""
    plan = b""
    for part in function.parts:
        with zipfile.ZipFile(part) as archive:
            for member in archive.infolist():
                name = member.filename.removeprefix(_ASSETS)
                if member.filename == _ASSETS + PLAN:
                    plan = archive.read(member)
                elif name != member.filename:
                    copy_member(archive, member, joined, f"{_ASSETS}{folder}/{name}")
    return plan


def _joined_layer(models: Lineup[Package]) -> Artifact:
    """One layer, since a function may have only five."""

    def fill(entry: Path) -> None:
        with zipfile.ZipFile(entry / ARTIFACT, "w") as joined:
            for name, package in models.named().items():
                with zipfile.ZipFile(package.layer.path) as archive:
                    for member in archive.infolist():
                        place = f"{model_folder(name)}/{member.filename}"
                        copy_member(archive, member, joined, place)

    key = keys.listed("layer", models.map(lambda package: package.layer.key).named())
    path = cached(key, fill) / ARTIFACT
    return Artifact(path, key, unzipped_bytes(path))


def _check_together(
    builder: Builder,
    models: Lineup[Package],
    function: FunctionCode,
    layer: Artifact,
    *,
    rebuild: bool,
) -> CheckReport:
    def fill(entry: Path) -> None:
        def zips(function: FunctionCode, layer: Artifact) -> dict[str, object]:
            inside = builder.route.inside
            parts = list(map(inside, function.parts))
            return {"function_zips": parts, "layer_zip": inside(layer.path)}

        alone = {
            name: zips(package.function, package.layer) | {"probe": package.found.probe}
            for name, package in models.named().items()
        }
        job = {"kind": "joint check", **zips(function, layer), "alone": alone}
        if any(package.spec.hooks for package in models):
            job["hooked_probes"] = models.map(hooked_probe).named()
        builder.order("Checking the models together", job, entry, CheckReport)

    return CheckReport.kept_in(
        cached(keys.joint_check(function.key, layer.key), fill, refresh=rebuild)
    )
