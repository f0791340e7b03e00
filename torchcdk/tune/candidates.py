"""The engines and precisions that a model could be served with."""

from dataclasses import dataclass
from typing import Literal

from torchcdk.engines import ENGINES
from torchcdk.errors import SettingsError
from torchcdk.spec import Spec


@dataclass(frozen=True)
class Candidate:
    engine: str
    quantize: Literal["int8"] | None = None

    def __str__(self) -> str:
        return f"{self.engine} {self.quantize}" if self.quantize else self.engine

    def applied_to(self, spec: Spec) -> Spec:
        """The settings as they would load with this candidate's `engine` and `quantize`."""
        if spec.explain and not ENGINES[self.engine].has_autograd:
            raise SettingsError("`explain: true` needs gradients, which only libtorch gives.")
        return spec.model_copy(
            update={"engine": self.engine, "auto_engine": False, "quantize": self.quantize}
        )


INT8 = next(Candidate(name, "int8") for name, engine in ENGINES.items() if engine.quantizes)
CANDIDATES = (*map(Candidate, ENGINES), INT8)
