"""Has the builder compare a finished function's replies with the original model's."""

from pathlib import Path

from torchcdk.builder.job import PROBES, CheckReport, LayerReport
from torchcdk.bundling.results import Artifact, FunctionCode
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.cache import keys
from torchcdk.cache.store import cached
from torchcdk.spec import Spec


def check_function(
    builder: Builder,
    spec: Spec,
    function: FunctionCode,
    layer: Artifact,
    report: LayerReport,
    *,
    rebuild: bool,
) -> CheckReport:
    def fill(entry: Path) -> None:
        inside = builder.route.inside
        job = {
            "kind": "check",
            "function_zips": list(map(inside, function.parts)),
            "layer_zip": inside(layer.path),
            "probes": inside(layer.path.with_name(PROBES)),
            "layer": report.model_dump(exclude={"probe"}),
            "settings_name": spec.path.name,
            "labels": spec.labels,
            "quantize": spec.quantize,
            "is_wary": spec.quantize_is_default and spec.quantize != "none",
            "tolerance": spec.tolerance,
            "enforce": spec.enforce,
        }
        builder.order("Checking the function's answers", job, entry, CheckReport)

    return CheckReport.kept_in(
        cached(keys.check(spec, function.key, layer.key), fill, refresh=rebuild)
    )
