"""A text in, its likeliest classes out."""

from torchcdk.tasks.task import Task

TASK = Task(
    defaults={"input": {"type": "text"}, "return": [{"name": "classes", "form": "classes"}]}
)
