"""Has the builder compare a finished function's replies with the original model's."""

from pathlib import Path

from torchcdk.builder.job import PROBES, CheckReport, LayerReport
from torchcdk.bundling.options import Artifact
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.cache.keys import digest, key_of, python_sources
from torchcdk.cache.store import cached
from torchcdk.spec import Spec


def check_function(
    builder: Builder,
    spec: Spec,
    function: Artifact,
    layer: Artifact,
    report: LayerReport,
    *,
    rebuild: bool,
) -> CheckReport:
    def fill(entry: Path) -> None:
        inside = builder.route.inside
        job = {
            "kind": "check",
            "function_zip": inside(function.path),
            "layer_zip": inside(layer.path),
            "probes": inside(layer.path.with_name(PROBES)),
            "layer": report.model_dump(exclude={"probe"}),
            "settings_name": spec.path.name,
            "labels": spec.labels,
            "quantized": bool(spec.quantize),
            "tolerance": spec.tolerance,
            "enforce": spec.enforce,
        }
        checked = builder.order("Checking the function's answers", job, entry, CheckReport)
        (entry / "report.json").write_text(checked.model_dump_json(), "utf-8")

    key = key_of("check", digest(python_sources(), "builder/check/"), function.key, layer.key)
    entry = cached(key, fill, refresh=rebuild)
    return CheckReport.model_validate_json((entry / "report.json").read_bytes())
