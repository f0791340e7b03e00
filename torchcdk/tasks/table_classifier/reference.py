"""The reply to a table's row, for both table tasks."""

import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch

from torchcdk.errors import Misfit
from torchcdk.fitting.sizes import shape_at
from torchcdk.reference.base import Findings
from torchcdk.reference.column_names import cells_of
from torchcdk.reference.examples import read_examples
from torchcdk.reference.probes import Expected
from torchcdk.reference.samples import Sample, Trial, Value
from torchcdk.reference.table_rows import Row, encode, example_rows
from torchcdk.reference.tensors import DTYPES, Outputs
from torchcdk.spec import Column
from torchcdk.tasks.tensors.reference import TensorsReference

_MOST_CATEGORY_ROWS = 16


class TableReference(TensorsReference):
    def examples(self) -> list[Sample]:
        return read_examples(self.spec, self.read, example_rows)

    def read(self, request: Row) -> Sample:
        values = [
            torch.tensor(encode(given.features, request), dtype=torch.float64).reshape(
                shape_at(given, {})
            )
            for given in self.spec.inputs
        ]
        for given, tensor in zip(self.spec.inputs, values, strict=True):
            kept = tensor.to(DTYPES[given.type])
            if not kept.is_floating_point() and ((kept != tensor) | (tensor.abs() >= 2**53)).any():
                raise ValueError(f"a value does not fit the type {given.type}")
        return replace(super().sample(values), written=json.dumps(request))

    def sample(self, values: Sequence[Value]) -> Sample:
        """Takes made-up numbers as draws of the cells, so that they make a real row."""
        row: Row = {}
        for given, tensor in zip(self.spec.inputs, values, strict=True):
            assert isinstance(tensor, torch.Tensor)
            draws = iter(tensor.flatten().tolist())
            for column in given.features:
                own = list(itertools.islice(draws, column.width))
                row.setdefault(column.name, _cell(column, own))
        return self.read(dict.fromkeys(self.spec.task_keys["keep"], "007") | row)

    def more_requests(self) -> Iterator[Sample]:
        columns = [column for given in self.spec.inputs for column in given.features]
        usual = {one.name: _cell(one, [0]) for one in reversed(columns)}
        listed = [one for one in columns if one.categories]
        most = max((len(one.categories) for one in listed), default=0)
        rows = {
            f"categories {n + 1} from the last": {
                one.name: one.categories[~n % len(one.categories)] for one in listed
            }
            for n in range(min(most, _MOST_CATEGORY_ROWS))
        }
        rows["a row with gaps"] = {one.name: None for one in columns if one.fill is not None}
        rows["unknown categories"] = {
            one.name: "none of these" for one in listed if one.unknown == "ignore"
        }
        for label, cells in rows.items():
            try:
                yield replace(self.read(usual | cells), label=label)
            except ValueError:
                continue  # a column that stands twice may allow less in its other place

    def study(
        self, trials: Sequence[Trial], labels: Sequence[str], is_bounded: Callable[[str], bool]
    ) -> Findings:
        found = super().study(trials, labels, is_bounded)
        [field], outputs = self.spec.outputs, trials[0].outputs
        [source] = self.sources(field.name, outputs)
        if field.form == "classes" and not outputs[source].is_floating_point():
            raise Misfit(
                f'The model\'s output "{source}" holds whole numbers, not scores. Of its outputs '
                f"({', '.join(outputs)}), name the scores with `return: [{{from: NAME}}]`."
            )
        if field.form == "prediction":
            value = super().reply(trials[0].sample, [outputs])[0].value
            found.notes = {"predictions": str(len(value))} if isinstance(value, list) else {}
        return found

    def reply(self, sample: Sample, rows: Sequence[Outputs]) -> list[Expected]:
        fields, row = super().reply(sample, rows), json.loads(sample.request)
        if names := self.spec.task_keys["keep"]:
            kept = dict.fromkeys(names) | cells_of(row, names)
            measure = "torchcdk.reference.distances:EXACT"
            fields.append(Expected(name="keep", fields=names, measure=measure, value=kept))
        return fields


def _cell(column: Column, draws: list[Any]) -> Any:
    if column.categories:
        return column.categories[round(sum(draws) * 7919) % len(column.categories)]
    return column.mean + column.stddev * draws[0]
