"""A row of a table in, a number or several out."""

from torchcdk.tasks.task import TableKeys, Task

TASK = Task(
    defaults={"input": {"type": "float"}, "return": [{"name": "prediction"}]},
    keys=TableKeys,
    reference="torchcdk.tasks.table_classifier.reference:TableReference",
    reads_rows=True,
)
