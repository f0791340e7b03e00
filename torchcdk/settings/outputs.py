"""Turns the `return` key into Outputs."""

from torchcdk.settings.document import Mistake, Place
from torchcdk.settings.operations import resolve_chain
from torchcdk.settings.schema import OutputKeys, ResultKeys, SettingsKeys
from torchcdk.spec import Form, Output


def resolve_outputs(settings: SettingsKeys) -> tuple[Output, ...]:
    given = settings.return_ or []
    fields = enumerate(given) if isinstance(given, list) else given
    outputs: dict[str, Output] = {}
    for step, keys in fields:
        if keys is None:
            continue
        if keys.name in outputs:
            raise Mistake(
                ("return", step, "name"), f"Two fields are named `{keys.name}`. Rename one."
            )
        outputs[keys.name] = _output(keys, settings, ("return", step))
    if not outputs:
        raise Mistake(
            ("return",),
            "Nothing says what a reply holds. For the model's output as it is, write "
            "`return: {output: {type: double}}`.",
        )
    return tuple(outputs.values())


def _output(keys: OutputKeys, settings: SettingsKeys, place: Place) -> Output:
    return Output(
        name=keys.name,
        form=_form(keys, place),
        type=keys.type,
        select="" if keys.from_ is None else str(keys.from_),
        operations=resolve_chain(keys, place) if isinstance(keys, ResultKeys) else (),
        top_k=settings.top_k,
        pooling=settings.pooling,
    )


def _form(keys: OutputKeys, place: Place) -> Form:
    if isinstance(keys, ResultKeys) and keys.form:
        for key in ("item", "nested", "type", "operations"):
            if getattr(keys, key):
                raise Mistake((*place, key), f"This does not apply to `form: {keys.form}`.")
        return keys.form
    if keys.item and keys.nested:
        raise Mistake((*place, "nested"), "One item has no shape. Remove `item` or `nested`.")
    return "item" if keys.item else "nested" if keys.nested else "flat"
