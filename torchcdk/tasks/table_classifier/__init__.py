"""A row of a table in, its likeliest classes out."""

from torchcdk.tasks.task import TableKeys, Task

TASK = Task(
    defaults={"input": {"type": "float"}, "return": [{"name": "classes", "form": "classes"}]},
    keys=TableKeys,
    reference=f"{__name__}.reference:TableReference",
    reads_rows=True,
)
