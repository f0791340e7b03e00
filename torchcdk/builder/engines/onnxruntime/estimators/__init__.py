"""Makes a file from scikit-learn, XGBoost or LightGBM answer as that library does.

Some of these files do not load as their converters write them, and some answer wrongly.
"""

from dataclasses import dataclass
from pathlib import Path

import onnx

from torchcdk.builder.engines.onnxruntime.estimators import inputs, scores, signs, trees, types
from torchcdk.builder.engines.onnxruntime.estimators.mender import Mender
from torchcdk.doubts import Doubt
from torchcdk.model_files.estimator.graph import load_estimator
from torchcdk.spec import Spec


@dataclass(frozen=True)
class Mended:
    graph: Path
    lines: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()


def mend_estimator(source: Path, spec: Spec, target: Path) -> Mended:
    """Leaves any other file as it is. Raises Misfit, or BuildError for one that is past mending."""
    if (model := load_estimator(source)) is None:
        return Mended(source)
    onnx.load_external_data_for_model(model, str(source.parent))
    mender = Mender(model, source.name, spec)
    for step in (signs.weigh, inputs.fit, scores.mend, types.mend, trees.mend):
        step(mender)
    onnx.save(model, target, format="protobuf")
    return Mended(target, tuple(dict.fromkeys(mender.lines)), tuple(dict.fromkeys(mender.doubts)))
