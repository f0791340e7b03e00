"""A Spec as the C++ `Spec` of lambda_src/handler/spec.h. What is at its default is left out."""

from torchcdk.codegen.assets import LABELS, TABLE, TOKENIZER
from torchcdk.codegen.image_decoder import image_decoder
from torchcdk.codegen.literals import Braces, Code, dtype, expression
from torchcdk.spec import Argument, Input, Operation, Output, Spec
from torchcdk.tasks.options import request_options


def declaration(spec: Spec, *, s3_client: bool, editable: bool) -> Braces:
    options: dict[str, object] = {
        "grad": spec.grad or None,
        "optimize": spec.optimize or None,
        "fit_to_model": True,
        "stock_steps": not editable or None,
    }
    fields: dict[str, object] = {
        "model": spec.model,
        "engine": Code(f"{spec.engine}_engine"),
        "options": Braces("", options),
        "inputs": _list(*(_input(given, spec) for given in spec.inputs)),
        "outputs": _list(*map(_output, spec.outputs)),
        "labels": Code(f'optional_asset("{LABELS}")'),
        "explain": spec.explain or None,
        "metrics": None if spec.metrics else False,
        "text": _text_rules(spec),
        "parameters": Braces("ParameterNames", list(request_options(spec))),
        "store": Code("s3_store") if s3_client else None,
        "table": Code(f'load_table(asset_path("{TABLE}"))') if spec.is_table else None,
    }
    return Braces("", fields)


def _list(*items: object) -> Braces | None:
    return Braces("", list(items)) if items else None


def _text_rules(spec: Spec) -> Braces | None:
    fields: dict[str, object] = {
        "prompts": _list(*(Braces("", list(pair)) for pair in spec.prompts.items())),
        "truncation_side": Code("TruncationSide::left") if spec.truncation_side == "left" else None,
        "truncate": spec.truncate or None,
    }
    return Braces("", fields) if any(fields.values()) else None


def _input(given: Input, spec: Spec) -> Braces:
    fields: dict[str, object] = {
        "name": given.name,
        "encoding": Code(f"Encoding::{given.encoding}"),
        "type": dtype(given.type),
        "shape": _list(*given.shape),
        "columns": _list(*given.columns),
        "decoder": _decoder(given, spec),
        "cast": dtype(given.cast),
        "divide": given.divide,
        "means": _list(*given.means),
        "stddevs": _list(*given.stddevs),
        "pad": _list(*given.pad or ()),
        "prompt": given.prompt or None,
        "most_tokens": spec.most_tokens if given.encoding == "text" else None,
    }
    return Braces("Input", fields)


def _decoder(given: Input, spec: Spec) -> Code | None:
    if given.encoding == "text":
        limit = f"token_limit({expression(spec.model)}, {spec.most_tokens})"
        return Code(f'text_decoder(asset_path("{TOKENIZER}"), {limit})')
    return image_decoder(given) if given.encoding == "image" else None


def _output(output: Output) -> Braces:
    fields: dict[str, object] = {
        "name": output.name,
        "form": Code(f"Form::{output.form}"),
        "type": dtype(output.type),
        "from": output.select or None,
        "operations": _list(*map(_operation, output.operations)),
        "top_k": output.top_k if output.form == "classes" else None,
        "pooling": Code(f"Pooling::{output.pooling}") if output.form == "embedding" else None,
        "activation": output.activation and Code(f"ScoreActivation::{output.activation}"),
        "unit_length": None if output.unit_length else False,
    }
    return Braces("Output", fields)


def _operation(operation: Operation) -> Braces:
    name = f"{operation.name}.{operation.overload}".removesuffix(".")
    return Braces("Operation", [name, Braces("", list(map(_argument, operation.arguments)))])


def _argument(argument: Argument) -> object:
    if not isinstance(argument, tuple):
        return argument
    reals = any(isinstance(item, float) for item in argument)
    return Braces("Reals" if reals else "Integers", list(argument))
