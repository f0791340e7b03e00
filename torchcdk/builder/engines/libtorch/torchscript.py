"""Ships TorchScript in its fastest form that answers alike."""

from collections.abc import Callable
from typing import Any

import torch

from torchcdk.builder.function.libraries import install
from torchcdk.builder.function.notices import package_notices
from torchcdk.builder.study.parity import Divergence, answers_of, paired, worst_difference
from torchcdk.builder.study.rows import keeps_rows_apart, stacks_rightly
from torchcdk.builder.study.runners.runner import Runner
from torchcdk.builder.study.runners.torchscript import ScriptRunner, load, vision_library
from torchcdk.builder.study.shipment import Conversion, Shipment
from torchcdk.reference.difference import difference
from torchcdk.reference.tensors import Tensors, cause, flatten

_GRADIENT_TOLERANCE = 0.05  # rounding can flip a ReLU; this is to catch lost gradients


def open_shipped(shipment: Shipment) -> ScriptRunner:
    return ScriptRunner(shipment.target, [feed.position for feed in shipment.fit.feeds])


def convert_script(shipment: Shipment, original: ScriptRunner) -> Conversion:
    lines: tuple[str, ...] = ()
    form, shipped = "shipped unchanged but for eval mode", original
    # The model is loaded afresh each time, since the trials may have changed its state.
    for name, change in _forms(original) if shipment.trials and shipment.is_steady else ():
        try:
            torch.jit.save(change(load(shipment.source)), shipment.target)
            form, shipped, lines = name, _checked(shipment, original), ()
            break
        except Exception as error:  # Freezing only adds speed, so it is given up.
            lines = (f"The model could not be frozen: {cause(error)}.",)
    else:
        torch.jit.save(load(shipment.source), shipment.target)
    return Conversion(
        format="torchscript",
        line=f"TorchScript, {form}.",
        is_changed=shipped is not original,
        advice="Save the model yourself, with torch.jit.script so that it keeps its branches",
        lines=lines,
        operators=_ship_operators(shipment),
        rows_independent=shipment.is_steady
        and keeps_rows_apart(original, shipment.trials)
        and stacks_rightly(shipped, shipment.trials, original.reordering),
    )


def _ship_operators(shipment: Shipment) -> str | None:
    """torchvision's need no Python, and travel in the layer. Gives their library's name."""
    library = vision_library(shipment.source)
    if library is None:
        return None
    target = shipment.beside("torchvision.so")
    install(library, target, "$ORIGIN")
    shipment.beside("torchvision.txt").write_text(package_notices("layer", library), "utf-8")
    return target.name


def _forms(original: ScriptRunner) -> list[tuple[str, Callable[[Any], Any]]]:
    """Fastest first. channels_last breaks a model that calls `view` on a convolution's output."""

    def channels_last(module: Any) -> Any:
        return torch.jit.freeze(module.to(memory_format=torch.channels_last))

    forms: list[tuple[str, Callable[[Any], Any]]] = [("frozen", torch.jit.freeze)]
    if any(weight.dim() == 4 for weight in original.module.parameters()):
        forms.insert(0, ("frozen with channels_last weights", channels_last))
    return forms


def _checked(shipment: Shipment, original: Runner) -> ScriptRunner:
    shipped = open_shipped(shipment)
    answers = answers_of(shipped, shipment.trials)
    error = max(map(worst_difference, paired(shipment.trials, answers).values()))
    if error > original.reordering:
        raise Divergence(f"its outputs would move by {error:.2g} of their size")
    if shipment.spec.grad or shipment.spec.explain:
        _check_gradients(shipment, original, shipped)
    shipment.answers[:] = answers
    return shipped


def _check_gradients(shipment: Shipment, original: Runner, shipped: Runner) -> None:
    inputs = shipment.trials[0].sample.tensors
    try:
        expected = _gradients(original, inputs)
    except RuntimeError:
        return  # the original has none to keep
    for old, new in zip(expected, _gradients(shipped, inputs), strict=True):
        if difference(old, new, old.abs().clamp(min=1)) > _GRADIENT_TOLERANCE:
            raise Divergence("its gradients differ from the original's")


def _gradients(model: Runner, inputs: Tensors) -> Tensors:
    leaves = [tensor.clone().requires_grad_(tensor.is_floating_point()) for tensor in inputs]
    outputs = flatten(model.forward([leaf.clone() for leaf in leaves]))
    total = sum((output.flatten()[:1].sum() for _, output in outputs), torch.zeros(()))
    wanted = [leaf for leaf in leaves if leaf.requires_grad]
    return torch.autograd.grad(total, wanted, materialize_grads=True) if wanted else ()
