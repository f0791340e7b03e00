"""TorchScript: loading it, and shipping its fastest form that answers alike."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

from torchcdk.builder.engines.libtorch import vision_operators
from torchcdk.builder.study.load_errors import load_error
from torchcdk.builder.study.module_runner import ModuleRunner
from torchcdk.builder.study.parity import Divergence, distance, own_size_error
from torchcdk.builder.study.rows import keeps_rows_apart, stacks_rightly
from torchcdk.builder.study.runner import Parameter, Runner, Step
from torchcdk.builder.study.shipment import Conversion, Form, Order
from torchcdk.builder.study.training_mode import training_doubts
from torchcdk.doubts import Doubt
from torchcdk.errors import BuildError
from torchcdk.reference.tensors import Tensors, cause, flatten
from torchcdk.spec import Spec

UNCHANGED = "TorchScript, shipped unchanged but for eval mode."

_GRADIENT_TOLERANCE = 0.05  # rounding can flip a ReLU; this is to catch lost gradients
_MOST_TRIALS = 8  # to choose a form; every trial is compared later
_TENSOR: Any = torch.TensorType.get()


class ScriptRunner(ModuleRunner):
    def __init__(self, path: Path, positions: Sequence[int] | None = None) -> None:
        super().__init__(load(path))
        self.positions = positions
        if not hasattr(self.module, "forward"):
            raise BuildError(f"{path.name} has no forward method, which is what a function calls.")
        self._graph = str(self.module.inlined_graph)
        self._formals = self.module.forward.schema.arguments[1:]
        self.parameters = list(map(_parameter, self._formals))

    def arguments(self, inputs: Tensors) -> list[object]:
        """A parameter that is a list, as a detector's is, gets the first axis unbound."""
        given = dict(zip(self.positions or range(len(inputs)), inputs, strict=True))
        arguments: list[object] = []
        for place, formal in enumerate(self._formals[: max(given) + 1]):
            if place not in given:
                arguments.append(formal.default_value)
            elif str(formal.type) == "List[Tensor]":
                arguments.append(list(given[place].unbind()))
            else:
                arguments.append(given[place])
        return arguments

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

    def steps(self, inputs: Tensors) -> list[Step] | None:
        # `tolist` reads a tensor's values with no operator to show it.
        return None if "prim::tolist" in self._graph else super().steps(inputs)

    def doubts(self) -> list[Doubt]:
        return training_doubts(self.module)


def open_script(path: Path, _spec: Spec, _scratch: Path) -> ScriptRunner:
    return ScriptRunner(path)


def open_shipped(path: Path, order: Order) -> ScriptRunner:
    return ScriptRunner(path, [feed.position for feed in order.fit.feeds])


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
        vision_operators.load_for(path)
        return torch.jit.load(path, map_location="cpu").eval()
    except Exception as error:
        raise load_error(path.name, error) from error


def convert_script(order: Order, original: ScriptRunner) -> Conversion:
    lines: tuple[str, ...] = ()
    form, shipped = Form(file=order.target.name, line=UNCHANGED, is_changed=False), original
    for name, change in _forms(original) if order.trials and order.is_steady else ():
        try:
            torch.jit.save(change(load(order.source)), order.target)
            shipped = _checked(order, original)
            form, lines = Form(file=order.target.name, line=f"TorchScript, {name}."), ()
            break
        except Exception as error:
            lines = (f"The model could not be frozen: {cause(error)}.",)
    else:
        save_unchanged(order)
    return Conversion(
        format="torchscript",
        forms=(form,),
        advice="Save the model yourself, with torch.jit.script so that it keeps its branches",
        lines=lines,
        operators=vision_operators.ship(order),
        rows_independent=order.is_steady
        and keeps_rows_apart(original, order.trials)
        and stacks_rightly(shipped, order.trials, original.rounding / 10),
    )


def save_unchanged(order: Order) -> None:
    # Loaded afresh, since the trials may have changed a model that keeps state.
    torch.jit.save(load(order.source), order.target)


def _forms(original: ScriptRunner) -> list[tuple[str, Callable[[Any], Any]]]:
    """Fastest first. channels_last breaks a model that calls `view` on a convolution's output."""

    def channels_last(module: Any) -> Any:
        return torch.jit.freeze(module.to(memory_format=torch.channels_last))

    forms: list[tuple[str, Callable[[Any], Any]]] = [("frozen", torch.jit.freeze)]
    if any(weight.dim() == 4 for weight in original.module.parameters()):
        forms.insert(0, ("frozen with channels_last weights", channels_last))
    return forms


def _checked(order: Order, original: Runner) -> ScriptRunner:
    shipped = open_shipped(order.target, order)
    for trial in order.trials[:_MOST_TRIALS]:
        outputs = shipped(trial.sample.tensors)
        error = max(own_size_error(old, outputs[name]) for name, old in trial.outputs.items())
        if error > original.rounding:
            raise Divergence(f"its outputs would move by {error:.2g} of their size")
    if order.spec.grad or order.spec.explain:
        check_gradients(order, original, shipped)
    return shipped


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
