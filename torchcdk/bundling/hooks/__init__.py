"""Python hooks: parts of their own in the function's zip, and a check of their own.

The model is built and checked as it is without them, on the examples that `preprocess` makes.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from torchcdk.builder.job import ARTIFACT, PREPROCESSED, HookReport, HookSetup
from torchcdk.bundling.hooks.examples import hook_examples, write_requests
from torchcdk.bundling.hooks.own_files import OwnFiles, refuse_left_behind
from torchcdk.bundling.hooks.runtime import runtime_entries
from torchcdk.bundling.options import BuildOptions
from torchcdk.bundling.results import FunctionCode, Package
from torchcdk.bundling.sizes import size_problem
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.cache import keys
from torchcdk.cache.files import write_tree
from torchcdk.cache.store import cached, scratch_folder
from torchcdk.errors import BuildError
from torchcdk.lineup import Lineup
from torchcdk.progress import note, warn
from torchcdk.spec import Spec
from torchcdk.tasks.options import request_options


def build_with_hooks(
    build: Callable[[Spec], Package], builder: Builder, spec: Spec, options: BuildOptions
) -> Package:
    """`build` makes the function of the model alone."""
    if not (hooks := spec.hooks):
        return build(spec)
    own = OwnFiles.of(hooks)
    setup = HookSetup(
        file=hooks.file.name,
        names=hooks.names,
        options=tuple(request_options(spec)),
        examples=tuple(hook_examples(spec)),
    )
    runtime = runtime_entries(builder, [spec], rebuild=options.rebuild)
    files = _own_part(builder, own, setup, runtime, rebuild=options.rebuild)
    note(f"The hooks' files: {own}.")
    tried = HookReport.kept_in(files)
    refuse_left_behind(hooks, tried.missed, tried.listed)

    with scratch_folder() as folder:
        made = json.loads((files / PREPROCESSED).read_bytes())
        asked = write_requests(setup.examples, made, folder) if hooks.preprocess else spec.examples
        package = build(_with_examples(spec, asked))
    if not package.function.has_our_loop:
        raise BuildError(f"A handler with a runtime loop of its own cannot run {hooks.file.name}.")
    function = _with_parts(package.function, [*runtime, files])
    image = options.packaging == "image"
    if too_large := size_problem(package.spec, function, package.layer, image=image):
        if not options.any_size:
            raise BuildError(too_large)
        warn(f"{too_large}\nIt runs on this machine as it is.")

    package = replace(package, spec=_with_examples(package.spec, spec.examples), function=function)
    report = _check(builder, package, setup, rebuild=options.rebuild)
    refuse_left_behind(hooks, sorted({*report.missed} - {*tried.missed}), report.listed)
    for line in report.lines:
        note(line)
    # The hooks' first example may leave a half of the model unloaded.
    alone = package.checked.peak_bytes
    peak = alone and max(alone + report.added_bytes, report.peak_bytes or 0)
    found = {"lines": package.checked.lines + report.lines, "peak_bytes": peak}
    return replace(package, checked=package.checked.model_copy(update=found))


def sharing_requirements(specs: Lineup[Spec]) -> Lineup[Spec]:
    """The models of one function share their packages, so each is checked with all of them."""
    files = tuple(dict.fromkeys(f for one in specs if one.hooks for f in one.hooks.requirements))

    def shared(spec: Spec) -> Spec:
        hooks = spec.hooks and spec.hooks.model_copy(update={"requirements": files})
        fallback = spec.fallback and shared(spec.fallback)
        return spec.model_copy(update={"hooks": hooks, "fallback": fallback})

    return specs.map(shared)


def hooked_probe(package: Package) -> str | None:
    """A request that the function is known to answer with its hooks on."""
    if not package.spec.hooks:
        return package.found.probe
    return next((example.request for example in hook_examples(package.spec)), None)


def with_runtime(builder: Builder, function: FunctionCode, specs: Sequence[Spec]) -> FunctionCode:
    """With the Python and the wheels that these models' hooks need, if they have any."""
    entries = runtime_entries(builder, specs, rebuild=False)
    return _with_parts(function, entries) if entries else function


def _with_parts(function: FunctionCode, entries: Sequence[Path]) -> FunctionCode:
    return replace(
        function,
        parts=(*function.parts, *(entry / ARTIFACT for entry in entries)),
        key=keys.function(function.key, *(entry.name for entry in entries)),
    )


def _with_examples(spec: Spec, examples: Sequence[Path]) -> Spec:
    fallback = spec.fallback and _with_examples(spec.fallback, examples)
    return spec.model_copy(update={"examples": tuple(examples), "fallback": fallback})


def _own_part(
    builder: Builder, own: OwnFiles, setup: HookSetup, runtime: Sequence[Path], *, rebuild: bool
) -> Path:
    def fill(entry: Path) -> None:
        inside = builder.route.inside
        with scratch_folder() as folder:
            write_tree(own.tree, folder)
            job = {
                "kind": "hook files",
                "folder": inside(folder),
                "runtime_zips": [inside(part / ARTIFACT) for part in runtime],
                "setup": setup.model_dump(),
                "imports": own.late_imports,
            }
            builder.order("Trying the hooks", job, entry, HookReport)

    key = keys.hook_files(own.tree, setup.model_dump_json(), [part.name for part in runtime])
    return cached(key, fill, refresh=rebuild)


def _check(builder: Builder, package: Package, setup: HookSetup, *, rebuild: bool) -> HookReport:
    def fill(entry: Path) -> None:
        inside = builder.route.inside
        job = {
            "kind": "hook check",
            "function_zips": list(map(inside, package.function.parts)),
            "layer_zip": inside(package.layer.path),
            "setup": setup.model_dump(),
            "kept": package.spec.task_keys.get("keep", ()),
        }
        builder.order("Checking the hooks", job, entry, HookReport)

    key = keys.hook_check(package.function.key, package.layer.key)
    return HookReport.kept_in(cached(key, fill, refresh=rebuild))
