"""The engines and precisions that a model could be served with."""

from dataclasses import dataclass
from typing import Literal

from torchcdk.errors import SettingsError
from torchcdk.settings.document import Document
from torchcdk.settings.load import default_tolerance
from torchcdk.spec import Engine, Spec


@dataclass(frozen=True)
class Candidate:
    engine: Engine
    quantize: Literal["int8"] | None = None

    def __str__(self) -> str:
        return f"{self.engine} {self.quantize}" if self.quantize else self.engine

    def applied_to(self, spec: Spec) -> Spec:
        """The settings as they would load with this candidate's `engine` and `quantize`."""
        if spec.explain and self.engine != "libtorch":
            raise SettingsError("`explain: true` needs gradients, which only libtorch gives.")
        keys = {"engine": self.engine, "quantize": self.quantize, "tolerance": self.tolerance(spec)}
        return spec.model_copy(update=keys)

    def tolerance(self, spec: Spec) -> float:
        """One that is written in the file holds for all, even if it equals a default."""
        is_default = Document(spec.path).data.get("tolerance") is None
        return default_tolerance(self.quantize) if is_default else spec.tolerance


INT8 = Candidate("onnxruntime", "int8")
CANDIDATES = (Candidate("libtorch"), Candidate("onnxruntime"), INT8)
