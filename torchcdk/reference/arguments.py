"""Requests that vary a model's plain arguments, or leave out its optional ones.

A conversion that kept one example's value answers these wrongly.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from torchcdk.fitting.scalars import edge_values, is_scalar, usual_values
from torchcdk.reference.examples import default_value
from torchcdk.reference.generated import scalar
from torchcdk.reference.probes import Kind
from torchcdk.reference.samples import Preprocessor, Sample
from torchcdk.spec import Input


def leaving_out(preprocessor: Preprocessor, base: Sample, fields: Sequence[Input]) -> Sample:
    pairs = zip(base.inputs, base.values, strict=True)
    sample = preprocessor.sample(
        [default_value(field, base.sizes) if field in fields else value for field, value in pairs]
    )
    names = [field.name for field in fields]
    request = {key: value for key, value in json.loads(sample.request).items() if key not in names}
    label = f"a request without {' and '.join(map(json.dumps, names))}"
    return replace(sample, written=json.dumps(request), label=label)


def other_arguments(preprocessor: Preprocessor, base: Sample) -> Iterator[Sample]:
    """Each differs from `base` in one input."""
    optional = [field for field in base.inputs if field.default_json]
    for field in optional if optional[1:] else ():
        yield leaving_out(preprocessor, base, [field])
    for place, field in enumerate(base.inputs):
        if not is_scalar(field, base.inputs):
            continue
        tried: list[tuple[Kind, float]] = [("ordinary", one) for one in usual_values(field)]
        tried += [("extreme", one) for one in edge_values(field)]
        for kind, value in tried:
            values = list(base.values)
            with suppress(RuntimeError):  # past the range of a small type
                values[place] = scalar(field, value)
                label = f'"{field.name}" at {json.dumps(value)}'
                yield replace(preprocessor.sample(values), label=label, kind=kind)
