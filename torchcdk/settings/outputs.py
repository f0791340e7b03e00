"""Turns the `return` key into Outputs."""

from torchcdk.settings.document import Mistake, Place
from torchcdk.settings.operations import resolve_chain
from torchcdk.settings.schema import OutputKeys, ResultKeys, SettingsKeys
from torchcdk.spec import Form, Output
from torchcdk.tasks import TASKS


def placed_outputs(settings: SettingsKeys) -> dict[Place, OutputKeys]:
    given = settings.return_ or []
    fields = enumerate(given) if isinstance(given, list) else given
    return {("return", step): keys for step, keys in fields if keys is not None}


def resolve_outputs(settings: SettingsKeys) -> tuple[Output, ...]:
    outputs: dict[str, Output] = {}
    for place, keys in placed_outputs(settings).items():
        if keys.name in outputs:
            raise Mistake((*place, "name"), f"Two fields are named `{keys.name}`. Rename one.")
        outputs[keys.name] = _output(keys, settings, place)
    if not outputs:
        raise Mistake(
            ("return",),
            "Nothing says what a reply holds. For the model's output as it is, write "
            "`return: {output: {type: double}}`.",
        )
    return tuple(outputs.values())


def _output(keys: OutputKeys, settings: SettingsKeys, place: Place) -> Output:
    form, uses = _form(keys, place), TASKS[settings.handler or "tensors"].uses
    return Output(
        name=keys.name,
        form=form,
        type=None if form in ("classes", "embedding") else keys.type,
        select="" if keys.from_ is None else str(keys.from_),
        operations=resolve_chain(keys, place) if isinstance(keys, ResultKeys) else (),
        top_k=settings.top_k,
        pooling=settings.pooling,
        activation=settings.activation if form == "classes" or "activation" in uses else None,
        unit_length=settings.unit_length,
    )


def _form(keys: OutputKeys, place: Place) -> Form:
    if isinstance(keys, ResultKeys) and keys.form:
        if keys.operations:
            raise Mistake((*place, "operations"), f"This does not apply to `form: {keys.form}`.")
        return keys.form
    if keys.item and keys.nested:
        raise Mistake((*place, "nested"), "One item has no shape. Remove `item` or `nested`.")
    return "item" if keys.item else "nested" if keys.nested else "flat"
