"""The layer's zip: what comes from the model.

It is made in stages, each cached under its own inputs: the model, its conversion for the engine,
and the layer with the replies that it should give.
"""

import json
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from torchcdk.builder.job import CONVERSION, LayerReport, Report
from torchcdk.bundling.options import Artifact
from torchcdk.bundling.sizes import zip_artifact
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.cache.files import content_hash
from torchcdk.cache.keys import digest, key_of, python_sources, toolchain_key
from torchcdk.cache.store import cached, scratch_folder
from torchcdk.errors import BuildError
from torchcdk.model_files.origin import Origin
from torchcdk.sources.model_cache import CachedModel, cached_model
from torchcdk.spec import Spec
from torchcdk.tasks import TASKS

_RECIPE = (
    *(
        "builder/study/",
        "builder/engines/",
        "builder/archive.py",
        "builder/job.py",
        "sources/model_source.py",
    ),
    *("fitting/", "model_files/", "reference/", "tasks/", "lambda_cpu.", "target.py"),
)
_NOT_OF_THE_LAYER = {
    *("path", "source", "remote_source", "export", "model_file", "examples", "tokenizer"),
    *("name", "labels", "metrics", "warnings", "doubts", "accept"),
}
_OF_THE_REPLY = {"outputs", "tolerance", "enforce"}


def build_layer(
    builder: Builder, spec: Spec, *, custom_handler: bool, by_position: bool, rebuild: bool
) -> tuple[Artifact, LayerReport]:
    model = cached_model(spec, rebuild=rebuild, by_position=by_position)
    handler = {"custom_handler": custom_handler, "by_position": by_position}
    conversion_key = _conversion_key(spec, model, handler)

    def fill(entry: Path) -> None:
        inside = builder.route.inside
        with model.file() as file, scratch_folder() as scratch:
            job = {"spec": _for_builder(spec, scratch, inside(scratch)), "model": inside(file)}
            job |= handler
            if Origin.of(file).python_class and not custom_handler:
                answers = _class_answers(builder, model, job, conversion_key, rebuild)
                job["class_answers"] = inside(answers)
            job |= {"kind": "layer", "name": model.name}
            report = _order_layer(builder, job, conversion_key, entry, rebuild)
        (entry / "report.json").write_text(report.model_dump_json(), "utf-8")

    # Where the labels are only names, new ones change the function alone.
    labels = spec.labels if "labels" in TASKS[spec.task].uses else len(spec.labels)
    reply = spec.model_dump_json(include=_OF_THE_REPLY), labels
    entry = cached(key_of("layer", conversion_key, model.name, reply), fill, refresh=rebuild)
    report = LayerReport.model_validate_json((entry / "report.json").read_bytes())
    layer = zip_artifact(entry)
    if spec.quantize:
        # Calibration rounds a little differently on each CPU, and one hash must mean one content.
        layer = replace(layer, key=key_of(layer.key, content_hash(layer.path)))
    elif report.has_tuned_file:  # which not every builder can make
        layer = replace(layer, key=key_of(layer.key, "tuned"))
    return layer, report


def _conversion_key(spec: Spec, model: CachedModel, handler: Mapping[str, bool]) -> str:
    return key_of(
        "conversion",
        toolchain_key(),
        digest(python_sources(), *_RECIPE),
        model.key,
        [(file.name, content_hash(file)) for file in spec.examples],
        spec.tokenizer and content_hash(spec.tokenizer),
        spec.model_dump_json(exclude=_NOT_OF_THE_LAYER | _OF_THE_REPLY),
        handler,
    )


def _class_answers(
    builder: Builder, model: CachedModel, job: dict[str, Any], conversion_key: str, rebuild: bool
) -> Path:
    def fill(entry: Path) -> None:
        builder.order("Choosing requests to try", {**job, "kind": "class inputs"}, entry, Report)
        model.run_class(entry / "inputs.pt", entry / "outputs.pt")

    return cached(key_of("class", conversion_key), fill, refresh=rebuild)


def _order_layer(
    builder: Builder, job: dict[str, Any], conversion_key: str, entry: Path, rebuild: bool
) -> LayerReport:
    """One run of the builder makes both the layer and, if the cache lacks it, the conversion."""
    outcomes: list[LayerReport | BuildError] = []

    def convert(conversion: Path) -> None:
        try:
            outcomes.append(
                builder.order("Converting and trying the model", job, entry, LayerReport)
            )
        except BuildError as error:
            # A model that was refused for its error is kept for the build with a wider tolerance.
            if not (entry / CONVERSION / "conversion.json").exists():
                raise
            outcomes.append(error)
        for made in (entry / CONVERSION).iterdir():
            made.rename(conversion / made.name)

    conversion = cached(conversion_key, convert, refresh=rebuild)
    if not outcomes:
        job = {**job, "conversion": builder.route.inside(conversion)}
        return builder.order("Trying the model", job, entry, LayerReport)
    if isinstance(outcomes[0], BuildError):
        raise outcomes[0]
    return outcomes[0]


def _for_builder(spec: Spec, folder: Path, inside: PurePosixPath) -> Any:
    """The spec's fields, with the files that the builder reads copied to where it can see them."""

    def copy(file: Path, place: str) -> PurePosixPath:
        (folder / place).mkdir()
        shutil.copyfile(file, folder / place / file.name)
        return inside / place / file.name

    fields = json.loads(spec.model_dump_json())
    fields["examples"] = [copy(file, f"example-{n}") for n, file in enumerate(spec.examples)]
    fields["tokenizer"] = spec.tokenizer and copy(spec.tokenizer, "tokenizer")
    return fields
