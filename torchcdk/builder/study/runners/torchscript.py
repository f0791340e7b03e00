"""TorchScript, scripted or traced."""

import importlib.util
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from torchcdk.builder.study.runners.load_errors import load_error
from torchcdk.builder.study.runners.module import ModuleRunner
from torchcdk.builder.study.runners.runner import Parameter, Step
from torchcdk.builder.study.runners.training_mode import training_doubts
from torchcdk.doubts import Doubt
from torchcdk.errors import BuildError
from torchcdk.fitting.scalars import number_of
from torchcdk.reference.tensors import Tensors, is_absent
from torchcdk.spec import Spec

_TENSOR: Any = torch.TensorType.get()


class ScriptRunner(ModuleRunner):
    def __init__(self, path: Path, positions: Sequence[int] | None = None) -> None:
        super().__init__(load(path))
        self.positions = positions
        if not hasattr(self.module, "forward"):
            raise BuildError(f"{path.name} has no forward method, which is what a function calls.")
        self._graph = str(self.module.inlined_graph)
        self._formals = self.module.forward.schema.arguments[1:]
        self.parameters = list(map(_parameter, self._formals, _are_read(self.module)))

    def arguments(self, inputs: Tensors) -> list[object]:
        """A parameter that is a list, as a detector's is, gets the first axis unbound."""
        given = dict(zip(self.positions or range(len(inputs)), inputs, strict=True))
        arguments: list[object] = []
        for place, formal in enumerate(self._formals[: max(given) + 1]):
            if place not in given or is_absent(given[place]):
                arguments.append(formal.default_value)
            elif number_of(str(formal.type)):
                arguments.append(given[place].item())
            elif str(formal.type) == "List[Tensor]":
                arguments.append(list(given[place].unbind()))
            else:
                arguments.append(given[place])
        return arguments

    def is_flat(self, count: int) -> bool:
        """Whether it takes just `count` tensors, and returns a tensor or a tuple of them."""
        types = [str(formal.type) for formal in self._formals]
        returned = str(self.module.forward.schema.returns[0].type)
        return types == ["Tensor"] * count and not re.sub(r"Tensor|Tuple|\W", "", returned)

    def forward(self, inputs: Tensors) -> object:
        # oneDNN's LSTM does not check its input's width: a wrong guess would read past the weights.
        with (
            torch.jit.optimized_execution(False),  # type: ignore[attr-defined]
            torch.backends.mkldnn.flags(enabled="aten::lstm" not in self._graph),
        ):
            return self.module(*self.arguments(inputs))

    def size_hints(self) -> list[int]:
        state = self.module.state_dict().values()
        constants = re.findall(r"Constant\[value=(\d+)\]", self._graph)
        return [size for tensor in state for size in tensor.shape[::-1]] + list(map(int, constants))

    def steps(self, inputs: Tensors) -> list[Step] | None:
        # `tolist` reads a tensor's values with no operator to show it.
        return None if "prim::tolist" in self._graph else super().steps(inputs)

    def doubts(self) -> list[Doubt]:
        return training_doubts(self.module)


def open_script(path: Path, _spec: Spec, _scratch: Path) -> ScriptRunner:
    return ScriptRunner(path)


def _are_read(module: Any) -> list[bool]:
    graph = module.inlined_graph
    torch._C._jit_pass_dce(graph)
    return [bool(value.uses()) for value in graph.inputs()][1:]


def _parameter(formal: Any, is_read: bool) -> Parameter:
    declared = str(formal.type)
    takes_tensor = declared == "List[Tensor]" or _TENSOR.isSubtypeOf(formal.type)
    return Parameter(
        formal.name,
        optional=formal.has_default_value(),
        other_type=None if takes_tensor else declared,
        takes_none=declared.startswith("Optional"),
        is_read=is_read,
    )


def load(path: Path) -> Any:
    try:
        if library := vision_library(path):
            torch.ops.load_library(str(library))
        return torch.jit.load(path, map_location="cpu").eval()
    except Exception as error:
        raise load_error(path.name, error) from error


def vision_library(model: Path) -> Path | None:
    """That of torchvision's operators, such as `nms`, if the model calls them."""
    package = importlib.util.find_spec("torchvision")
    if not (package and package.origin and zipfile.is_zipfile(model)):
        return None
    with zipfile.ZipFile(model) as archive:
        code = (archive.read(name) for name in archive.namelist() if name.endswith(".py"))
        is_needed = any(b"ops.torchvision." in text for text in code)
    return Path(package.origin).with_name("_C.so") if is_needed else None
