"""Requests that vary a model's plain arguments, or leave out its optional ones.

A conversion that kept one example's value answers these wrongly.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from torchcdk.fitting.scalars import edge_values, is_scalar, usual_values
from torchcdk.reference.examples import default_value
from torchcdk.reference.generated import scalar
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


def other_arguments(
    preprocessor: Preprocessor, base: Sample, notable: Mapping[str, Sequence[int]]
) -> Iterator[Iterable[Sample]]:
    """Series that differ from `base` in one input, which moves away from zero.

    `notable` has more values to try, by input.
    """
    optional = [field for field in base.inputs if field.default_json]
    for field in optional if optional[1:] else ():
        yield [leaving_out(preprocessor, base, [field])]
    for field in (field for field in base.inputs if is_scalar(field, base.inputs)):
        values = sorted({*usual_values(field), *edge_values(field), *notable.get(field.name, ())})
        yield _at(preprocessor, base, field, [value for value in values if value > 0])
        yield _at(preprocessor, base, field, [value for value in values[::-1] if value <= 0])


def _at(
    preprocessor: Preprocessor, base: Sample, field: Input, tried: Sequence[float]
) -> Iterator[Sample]:
    usual, values = usual_values(field), list(base.values)
    for value in tried:
        with suppress(RuntimeError):  # past the range of a small type
            values[base.inputs.index(field)] = scalar(field, value)
            yield replace(
                preprocessor.sample(values),
                label=f'"{field.name}" at {json.dumps(value)}',
                kind="ordinary" if value in usual else "extreme",
            )
