"""The layer's zip: what comes from the model."""

import json
import shutil
from pathlib import Path, PurePosixPath
from typing import Any

from torchcdk.build.cache import cached, scratch_folder
from torchcdk.build.files import sha256_of
from torchcdk.build.launcher import Builder
from torchcdk.build.model_source import model_identity, model_name, prepare_model
from torchcdk.build.options import Artifact
from torchcdk.build.progress import note
from torchcdk.build.remote import fetched
from torchcdk.build.sizes import zip_artifact
from torchcdk.build.sources import digest, key_of, python_sources, toolchain_key, with_unix_lines
from torchcdk.container.job import LayerReport
from torchcdk.errors import BuildError
from torchcdk.spec import Spec

_PATH_FIELDS = {"path", "source", "export", "model_file", "examples", "tokenizer"}
_RECIPE = (
    *("container/model/", "container/archive.py", "build/eager/", "build/model_source.py"),
    *("model_files/", "fitting/"),
)


def layer_key(spec: Spec, *, custom_handler: bool) -> str:
    return key_of(
        "layer",
        toolchain_key(),
        digest(python_sources(), *_RECIPE),
        [_content_hash(file) for file in model_identity(spec)],
        model_name(spec),
        [(file.suffix, _content_hash(file)) for file in spec.examples],
        spec.tokenizer and _content_hash(spec.tokenizer),
        spec.model_dump_json(exclude=_PATH_FIELDS | {"labels", "metrics"}),
        len(spec.labels),
        custom_handler,
    )


def build_layer(
    builder: Builder, spec: Spec, *, custom_handler: bool
) -> tuple[Artifact, LayerReport]:
    key = layer_key(spec, custom_handler=custom_handler)

    def fill(entry: Path) -> None:
        inside = builder.route.inside
        with scratch_folder() as scratch:
            (scratch / "model").mkdir()
            with fetched(spec) as local:
                model, name = prepare_model(local, scratch / "model")
            job = {
                "spec": _for_builder(spec, scratch, inside(scratch)),
                "model": inside(model),
                "name": name,
                "custom_handler": custom_handler,
            }
            # An export script may itself write the files that it names.
            if spec.source and layer_key(spec, custom_handler=custom_handler) != key:
                raise BuildError(
                    f"The files of {spec.path} changed as they were read. Build again once "
                    "nothing is writing them."
                )
            report = builder.order("Preparing and checking the model", job, entry)
        (entry / "report.json").write_text(report.model_dump_json(), "utf-8")
        for line in report.lines:
            note(line)

    entry = cached(key, fill)
    report = LayerReport.model_validate_json((entry / "report.json").read_bytes())
    return zip_artifact(entry), report


def _content_hash(file: Path) -> str:
    """Git on Windows may have changed a script's line ends, which must not change a key."""
    if file.suffix not in (".py", ".json"):
        return sha256_of(file)
    return key_of(digest(with_unix_lines({"": file.read_bytes()})))


def _for_builder(spec: Spec, folder: Path, inside: PurePosixPath) -> dict[str, Any]:
    """The spec's fields, with the files that the builder reads copied to where it can see them."""

    def copy(file: Path, place: str) -> PurePosixPath:
        (folder / place).mkdir()
        shutil.copyfile(file, folder / place / file.name)
        return inside / place / file.name

    fields: dict[str, Any] = json.loads(spec.model_dump_json())
    fields["examples"] = [copy(file, f"example-{n}") for n, file in enumerate(spec.examples)]
    fields["tokenizer"] = spec.tokenizer and copy(spec.tokenizer, "tokenizer")
    return fields
