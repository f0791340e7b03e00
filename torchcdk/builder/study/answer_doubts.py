"""What the original's own answers give reason to doubt."""

from collections.abc import Iterator, Sequence

from torchcdk.builder.study.study import Study
from torchcdk.doubts import Doubt
from torchcdk.reference.probes import Probe

_SURE = 0.99


def answer_doubts(study: Study, *, custom_handler: bool) -> Iterator[Doubt]:
    """An output that no reply is made from changes no answer."""
    if not study.trials:
        return
    reference, outputs = study.reference, study.trials[0].outputs
    used = {name for one in reference.spec.outputs for name in reference.sources(one.name, outputs)}
    used = set(outputs) if custom_handler or not used else used

    if study.steadiness.keeps_state:
        yield Doubt(
            "changing_outputs",
            "The model keeps state between calls, so an answer may depend on what the same "
            "instance of the function was asked before. Pass that state in and out as tensors.",
        )
    elif unsteady := used & study.steadiness.unsteady:
        yield Doubt(
            "changing_outputs",
            f"The model's answer changes from call to call (output {', '.join(sorted(unsteady))}), "
            "so those values cannot be checked. Call eval() before tracing or exporting it.",
        )

    # Some infinities are meant, as in the logits of classes that are ruled out.
    if all(
        any(
            tensor.isnan().any() or (tensor.numel() and tensor.isinf().all())
            for name, tensor in trial.outputs.items()
            if name in used
        )
        for trial in study.trials
    ):
        yield Doubt(
            "nan_outputs",
            "The model's output held NaN or infinity for every input tried. Check its weights, "
            "and if it needs particular values, list real requests under `examples`.",
        )


def int8_lines(probes: Sequence[Probe]) -> list[str]:
    rows = [
        row
        for probe in probes
        for field in probe.fields
        if probe.kind in ("example", "ordinary") and (field.measure or "").endswith("CLASSES")
        for row in field.value["rows"]
    ]
    line = (
        "The model was sure of every input tried, and int8 errs most where it is unsure. "
        "List some borderline requests under `examples` to see that error."
    )
    return [line] if rows and all(max(row) > _SURE for row in rows) else []
