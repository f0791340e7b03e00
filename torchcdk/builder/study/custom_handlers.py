"""One layer serves a hand-edited handler with `fit_to_model` on or off.

With it off, it ignores the manifest's fit, and its tensors go to the model unchanged and in order.
"""

from collections.abc import Iterator
from dataclasses import replace

from torchcdk.builder.study.runners.runner import Runner
from torchcdk.builder.study.shipment import Conversion, Shipment
from torchcdk.doubts import Doubt
from torchcdk.fitting.arguments import contradicted_order, skipped_arguments
from torchcdk.reference.fit import ModelFit


def lines_of(fit: ModelFit) -> list[str]:
    is_softmax = all(scores.activation == "softmax" for scores in fit.scores.values())
    if fit.passes_through and is_softmax and not (fit.mask or fit.most_tokens):
        return []
    return [
        "The handler follows that only with `fit_to_model` on. Otherwise its tensors go to the "
        "model unchanged and in order, and classes get the activation that it names, or a softmax."
    ]


def unfitted_doubts(
    shipment: Shipment, conversion: Conversion, original: Runner
) -> Iterator[Doubt]:
    """Those that the check raises if the handler turns out to have `fit_to_model` off."""
    spec, fit, formals = shipment.spec, shipment.fit, original.parameters
    if not fit.passes_through:
        yield from contradicted_order(spec.inputs, formals)
    # TorchScript keeps all its arguments, but a graph has only those that it was given.
    takes_them = not any(formal.other_type for formal in formals[: fit.input_count])
    if conversion.format == "onnx" and takes_them:
        yield from skipped_arguments(spec.inputs, formals, [feed.position for feed in fit.feeds])
    unwritten = (fit.scores.get(field.name) for field in spec.outputs if not field.activation)
    if any(scores and scores.activation == "none" for scores in unwritten):
        yield Doubt(
            "second_activation",
            "The model gives probabilities, and the handler would take their softmax. Turn its "
            "`fit_to_model` on.",
        )


def with_token_types(shipment: Shipment, conversion: Conversion, original: Runner) -> Shipment:
    """Tells the function to add them, if they are all that it would lack by going in order.

    A graph or a trace must be given them, though the model that it was made from had a default.
    """
    fit = shipment.fit
    is_plain = all(feed.is_plain(place) for place, feed in enumerate(fit.feeds[:-1]))
    if not (len(fit.feeds) == fit.input_count + 1 and is_plain and fit.feeds[-1].token_types):
        return shipment
    last = original.parameters[fit.input_count :]
    if conversion.format == "torchscript" and (last[0].optional or last[1:]):
        return shipment
    findings = fit.findings | {"needs_token_types": "yes"}
    return replace(shipment, fit=fit.model_copy(update={"findings": findings}))
