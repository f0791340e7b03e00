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
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from torchcdk.bundling import BuildOptions, build_package
    from torchcdk.cli.destinations import write_file
    from torchcdk.codegen import generate
    from torchcdk.doubts import weigh
    from torchcdk.errors import TorchCdkError
    from torchcdk.progress import note, warn
    from torchcdk.settings import load_settings
    from torchcdk.sources.remote import fetched
    from torchcdk.sources.repository import read_repository
    from torchcdk.tasks import as_tensors

    spec = _on_one_engine(read_repository(load_settings(options.yaml, in_layer=options.custom)))
    for warning in spec.warnings:
        warn(warning)
    for line in weigh(spec.doubts, spec.accept, spec.path.name):
        note(line)
    if not options.custom and (reason := _needs_packaging(spec)):
        raise TorchCdkError(
            f"{options.yaml}: {reason}, which `template`, `build` and `layer` do not do. Use "
            "`torchcdk package`, or add --custom to get a main.cpp for its --handler-dir."
        )
    if options.custom:
        if _model_sets_the_steps(spec):
            spec = build_package(spec, BuildOptions(any_size=True)).spec
        # With `handler_dir` the build adds the assets itself, so that they follow the settings.
        files = {"main.cpp": generate(as_tensors(spec))["main.cpp"]}
    else:
        with fetched(spec, source=False) as local:
            files = generate(local)
    for name, content in files.items():
        write_file(options.destination / name, content)
        note(f"Wrote {options.destination / name}")


def _on_one_engine(spec: "Spec") -> "Spec":
    """No build tries the engines for a template, so `auto` is as if no engine were named."""
    from torchcdk.engines import default_engine
    from torchcdk.settings.source import source_format

    is_remote_onnx = ".onnx" in (spec.remote_source or "").lower()
    if not spec.auto_engine or spec.quantize or spec.assembly or is_remote_onnx:
        return spec
    return spec.model_copy(update={"engine": default_engine(source_format(spec.source)).name})


def _model_sets_the_steps(spec: "Spec") -> bool:
    """Whether only a build can tell how the model takes its image."""
    from torchcdk.model_files.export_notes import ExportNotes
    from torchcdk.model_files.formats import ModelFormat, detect_format
    from torchcdk.tasks import TASKS

    if spec.assembly and spec.assembly.takes_images:
        return True
    task = TASKS[spec.task]
    if not task.only_settles:
        return bool(task.settle)
    return bool(
        spec.source
        and spec.source.is_file()
        and detect_format(spec.source) in (ModelFormat.TORCHSCRIPT, ModelFormat.ONNX)
        and ExportNotes.of(spec.source).task == task.only_settles
    )


def _needs_packaging(spec: "Spec") -> str | None:
    from torchcdk.engines import ENGINES
    from torchcdk.model_files.formats import ModelFormat, detect_format

    if spec.assembly:
        return "the model must be made from its repository"
    if spec.task in ("image_embedder", "image_segmenter") or _model_sets_the_steps(spec):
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
    return None
