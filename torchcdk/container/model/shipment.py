"""What goes into making a layer's files, and what comes out."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from torchcdk.container.model.parity import Parity
from torchcdk.container.model.trials import Trial
from torchcdk.spec import Spec


@dataclass(frozen=True, kw_only=True)
class Order:
    spec: Spec
    source: Path
    target: Path
    """Where the model goes in the layer. Other files go beside it."""
    scratch: Path
    trials: list[Trial]
    """Empty only if a custom handler feeds the model otherwise than the settings say."""
    unsteady: frozenset[str]
    """The outputs that change from call to call."""

    def beside(self, suffix: str) -> Path:
        return self.target.with_name(f"{self.target.name}.{suffix}")


@dataclass(kw_only=True)
class Shipment:
    format: Literal["torchscript", "aotinductor", "onnx"]
    lines: list[str] = field(default_factory=list)
    parity: Parity | None = None
    rows_independent: bool = False
    output_names: list[str] = field(default_factory=list)
    """For a model that could not be tried."""
    tuned: dict[str, str] | None = None
    operations: dict[str, str] = field(default_factory=dict)
