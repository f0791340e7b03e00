"""`torchcdk template`: the C++ source of a function, to build as it is or to edit."""

import argparse

from torchcdk.builder.job import Report
from torchcdk.bundling.package import tell
from torchcdk.cli.destinations import write_file
from torchcdk.codegen import generate_assets, main_file
from torchcdk.engines import ENGINES
from torchcdk.errors import TorchCdkError
from torchcdk.fitting.scalars import is_scalar
from torchcdk.model_files.export_notes import ExportNotes
from torchcdk.model_files.formats import ModelFormat, detect_format
from torchcdk.progress import note
from torchcdk.settings import Spec, load_settings
from torchcdk.settings.engine import asks_to_quantize
from torchcdk.sources.opening import resolve
from torchcdk.tasks import TASKS, as_tensors


def run(options: argparse.Namespace) -> None:
    settings = load_settings(options.yaml, in_layer=options.custom)
    if settings.keys.engine == "auto" and not asks_to_quantize(settings.keys):
        settings = settings.choosing(engine=None)  # no build tries the engines for a template
    spec = resolve(settings)
    tell(spec, Report(warnings=spec.warnings, doubts=spec.doubts))
    if options.custom:
        # With `handler_dir` the build adds the assets itself, so that they follow the settings.
        files = {"main.cpp": _editable(as_tensors(spec))}
    elif reason := _needs_packaging(spec):
        raise TorchCdkError(
            f"{options.yaml}: {reason}, which `template`, `build` and `layer` do not do. Use "
            "`torchcdk package`, or add --custom to get a main.cpp for its --handler-dir."
        )
    else:
        files = {"main.cpp": _editable(spec), **generate_assets(spec)}
    for name, content in files.items():
        write_file(options.destination / name, content)
        note(f"Wrote {options.destination / name}")


def _editable(spec: Spec) -> bytes:
    return main_file(spec, s3_client=False, editable=True).encode()


def _needs_packaging(spec: Spec) -> str | None:
    task = TASKS[spec.task]
    if spec.hooks:
        return "`hooks` need a Python to be added"
    if spec.assembly:
        return "the model must be made from its repository"
    if (task.cpp and spec.inputs[0].encoding == "image") or any(f.picture for f in spec.outputs):
        return f"`{spec.task}` must be fitted to the model"
    if not ENGINES[spec.engine].runs_torchscript:
        return f"the model must be converted for `engine: {spec.engine}`"
    if any(given.argument or given.layout == "nhwc" for given in spec.inputs):
        return "`argument` and `layout` must be fitted to the model"
    if any(given.default_json or is_scalar(given, spec.inputs) for given in spec.inputs):
        return "plain and optional arguments must be fitted to the model"
    if spec.model_file:
        return "the model must be converted from its weights and `model_file`"
    if spec.source and spec.source.is_file():
        found = detect_format(spec.source)
        if found is not ModelFormat.TORCHSCRIPT:
            return f"{spec.source.name} is {found.value}, so it must be converted"
        if task.settle and ExportNotes.of(spec.source).size:
            return f"`{spec.task}` must be fitted to the model"
    return None
