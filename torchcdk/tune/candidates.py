"""The engines and precisions that a model could be served with."""

from dataclasses import dataclass
from typing import Literal

from torchcdk.engines import ENGINES
from torchcdk.errors import SettingsError
from torchcdk.settings import Settings


@dataclass(frozen=True)
class Candidate:
    engine: str
    quantize: Literal["int8"] | None = None

    def __str__(self) -> str:
        return f"{self.engine} {self.quantize}" if self.quantize else self.engine

    def applied_to(self, settings: Settings) -> Settings:
        if settings.keys.explain and not ENGINES[self.engine].has_autograd:
            raise SettingsError("`explain: true` needs gradients, which only libtorch gives.")
        return settings.choosing(engine=self.engine, quantize=self.quantize)


INT8 = next(Candidate(name, "int8") for name, engine in ENGINES.items() if engine.quantizes)
CANDIDATES = (*map(Candidate, ENGINES), INT8)
