"""What TorchScript and exported programs share: they are modules, whose insides can be seen."""

from typing import Any

from torchcdk.builder.study.runners import watching
from torchcdk.builder.study.runners.runner import Runner, Step
from torchcdk.reference.tensors import Outputs, Tensors


class ModuleRunner(Runner):
    def __init__(self, module: Any) -> None:
        self.module = module
        self.float_types = frozenset(weight.dtype for weight in module.parameters())

    def steps(self, inputs: Tensors) -> list[Step] | None:
        return watching.steps(self, inputs)

    def bounded_outputs(self, inputs: Tensors) -> set[str]:
        try:
            return watching.bounded_outputs(self, inputs)
        except (RuntimeError, NotImplementedError):  # such as a sparse tensor, which has no storage
            return super().bounded_outputs(inputs)

    def state(self) -> Outputs:
        return {name: buffer.clone() for name, buffer in self.module.named_buffers()}
