"""The engines and precisions that a model could be served with."""

from dataclasses import dataclass

from torchcdk.engines import ENGINES
from torchcdk.errors import SettingsError
from torchcdk.precision import Precision
from torchcdk.settings import Settings


@dataclass(frozen=True)
class Candidate:
    engine: str
    quantize: Precision = "none"

    def __str__(self) -> str:
        return self.engine if self.quantize == "none" else f"{self.engine} {self.quantize}"

    def applied_to(self, settings: Settings) -> Settings:
        if settings.keys.explain and not ENGINES[self.engine].has_autograd:
            raise SettingsError("`explain: true` needs gradients, which only libtorch gives.")
        return settings.choosing(engine=self.engine, quantize=self.quantize)


_QUANTIZER = next(name for name, engine in ENGINES.items() if engine.quantizes)
INT16, INT8 = Candidate(_QUANTIZER, "int16"), Candidate(_QUANTIZER, "int8")
CANDIDATES = (*map(Candidate, ENGINES), INT16, INT8)
