"""TorchScript: loading it, and shipping its fastest form that answers alike."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from torchcdk.container.model.load_errors import load_error
from torchcdk.container.model.parity import Divergence, distance, measure
from torchcdk.container.model.rows import rows_independent
from torchcdk.container.model.runner import Parameter, Runner, Tensors, cause, flatten
from torchcdk.container.model.shipment import Order, Shipment
from torchcdk.errors import BuildError

_GRADIENT_TOLERANCE = 0.05  # rounding can flip a ReLU; this is to catch lost gradients
_TENSOR: Any = torch.TensorType.get()


class ScriptRunner(Runner):
    def __init__(self, path: Path) -> None:
        self.module = load(path)
        if not hasattr(self.module, "forward"):
            raise BuildError(f"{path.name} has no forward method, which is what a function calls.")
        self._graph = str(self.module.inlined_graph)
        formals = self.module.forward.schema.arguments[1:]
        self.parameters = list(map(_parameter, formals))
        self._takes_list = [str(formal.type) == "List[Tensor]" for formal in formals]

    def arguments(self, inputs: Tensors) -> list[object]:
        """A parameter that is a list, as a detector's is, gets the first axis unbound."""
        return [
            list(tensor.unbind()) if takes_list else tensor
            for tensor, takes_list in zip(inputs, self._takes_list, strict=False)
        ]

    def is_flat(self, count: int) -> bool:
        """Whether it takes just `count` tensors, and returns a tensor or a tuple of them."""
        schema = self.module.forward.schema
        types = [str(formal.type) for formal in schema.arguments[1:]]
        returned = str(schema.returns[0].type)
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


def _parameter(formal: Any) -> Parameter:
    declared = str(formal.type)
    takes_tensor = declared == "List[Tensor]" or _TENSOR.isSubtypeOf(formal.type)
    return Parameter(
        formal.name,
        optional=formal.has_default_value(),
        other_type=None if takes_tensor else declared,
    )


def load(path: Path) -> Any:
    try:
        return torch.jit.load(path, map_location="cpu").eval()
    except Exception as error:
        raise load_error(path.name, error) from error


def ship_torchscript(order: Order, original: ScriptRunner) -> Shipment:
    lines = []
    if order.trials and not order.unsteady:
        for form, change in _forms(original):
            try:
                torch.jit.save(change(load(order.source)), order.target)
                return _checked(order, original, form)
            except Exception as error:
                lines = [f"The model could not be frozen: {cause(error)}."]

    # Loaded afresh, since the trials may have changed a model that keeps state.
    torch.jit.save(load(order.source), order.target)
    return Shipment(
        format="torchscript",
        lines=[*lines, "TorchScript, shipped unchanged but for eval mode."],
        rows_independent=not order.unsteady and rows_independent(original, order.trials),
    )


def _forms(original: ScriptRunner) -> list[tuple[str, Callable[[Any], Any]]]:
    """Fastest first. channels_last breaks a model that calls `view` on a convolution's output."""

    def channels_last(module: Any) -> Any:
        return torch.jit.freeze(module.to(memory_format=torch.channels_last))

    forms: list[tuple[str, Callable[[Any], Any]]] = [("frozen", torch.jit.freeze)]
    if any(weight.dim() == 4 for weight in original.module.parameters()):
        forms.insert(0, ("frozen with channels_last weights", channels_last))
    return forms


def _checked(order: Order, original: Runner, form: str) -> Shipment:
    spec, shipped = order.spec, ScriptRunner(order.target)
    parity = measure(spec, order.trials, shipped)
    if not parity.within(spec.tolerance):
        raise Divergence(parity.figures(spec.tolerance))
    if spec.grad or spec.explain:
        check_gradients(order, original, shipped)
    return Shipment(
        format="torchscript",
        lines=[f"TorchScript, {form}. Parity: {parity.figures(spec.tolerance)}."],
        parity=parity,
        rows_independent=rows_independent(shipped, order.trials),
    )


def check_gradients(order: Order, original: Runner, shipped: Runner) -> None:
    inputs = order.trials[0].sample.tensors
    try:
        expected = _gradients(original, inputs)
    except RuntimeError:
        return  # the original has none to keep
    for old, new in zip(expected, _gradients(shipped, inputs), strict=True):
        if distance(old, new) > _GRADIENT_TOLERANCE:
            raise Divergence("its gradients differ from the original's")


def _gradients(model: Runner, inputs: Tensors) -> Tensors:
    leaves = [tensor.clone().requires_grad_(tensor.is_floating_point()) for tensor in inputs]
    outputs = flatten(model.forward([leaf.clone() for leaf in leaves]))
    total = sum((output.flatten()[:1].sum() for _, output in outputs), torch.zeros(()))
    wanted = [leaf for leaf in leaves if leaf.requires_grad]
    return torch.autograd.grad(total, wanted, materialize_grads=True) if wanted else ()
