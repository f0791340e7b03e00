"""`torchcdk template`: the C++ source of a function, to build as it is or to edit."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from torchcdk.cli.options import Subparsers, add_command, add_path

if TYPE_CHECKING:
    from torchcdk.settings import Spec

_STARTER = Path(__file__).parent / "starters" / "template.yaml"


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "template", "write a function's main.cpp", aliases=["scheme"])
    add_path(
        parser,
        "--yaml",
        default=_STARTER,
        metavar="FILE",
        help="the settings (default: an example)",
    )
    add_path(
        parser,
        "--destination",
        folder=True,
        default="./torchlambda",
        metavar="DIR",
        help="default: %(default)s",
    )
    parser.add_argument(
        "--custom",
        action="store_true",
        help="write it for `handler_dir`, where the build converts the model",
    )


def run(options: argparse.Namespace) -> None:
    from torchcdk.builder.job import Report
    from torchcdk.bundling.package import tell
    from torchcdk.cli.destinations import write_file
    from torchcdk.codegen import generate
    from torchcdk.errors import TorchCdkError
    from torchcdk.progress import note
    from torchcdk.settings import load_settings
    from torchcdk.sources.opening import resolve
    from torchcdk.tasks import as_tensors

    settings = load_settings(options.yaml, in_layer=options.custom)
    if settings.keys.engine == "auto" and not settings.keys.quantize:
        settings = settings.choosing(engine=None)  # no build tries the engines for a template
    spec = resolve(settings)
    tell(spec, Report(warnings=spec.warnings, doubts=spec.doubts))
    if options.custom:
        # With `handler_dir` the build adds the assets itself, so that they follow the settings.
        files = {"main.cpp": generate(as_tensors(spec))["main.cpp"]}
    elif reason := _needs_packaging(spec):
        raise TorchCdkError(
            f"{options.yaml}: {reason}, which `template`, `build` and `layer` do not do. Use "
            "`torchcdk package`, or add --custom to get a main.cpp for its --handler-dir."
        )
    else:
        files = generate(spec)
    for name, content in files.items():
        write_file(options.destination / name, content)
        note(f"Wrote {options.destination / name}")


def _needs_packaging(spec: "Spec") -> str | None:
    from torchcdk.engines import ENGINES
    from torchcdk.model_files.export_notes import ExportNotes
    from torchcdk.model_files.formats import ModelFormat, detect_format
    from torchcdk.tasks import TASKS

    task = TASKS[spec.task]
    if spec.assembly:
        return "the model must be made from its repository"
    if task.cpp and spec.inputs[0].encoding == "image":
        return f"`{spec.task}` must be fitted to the model"
    if not ENGINES[spec.engine].runs_torchscript:
        return f"the model must be converted for `engine: {spec.engine}`"
    if any(given.argument or given.layout == "nhwc" for given in spec.inputs):
        return "`argument` and `layout` must be fitted to the model"
    if spec.model_file:
        return "the model must be converted from its weights and `model_file`"
    if spec.source and spec.source.is_file():
        found = detect_format(spec.source)
        if found is not ModelFormat.TORCHSCRIPT:
            return f"{spec.source.name} is {found.value}, so it must be converted"
        if task.settle and ExportNotes.of(spec.source).size:
            return f"`{spec.task}` must be fitted to the model"
    return None
