"""A text or a pair of texts in, its likeliest classes out."""

from torchcdk.tasks.task import Task

TASK = Task(
    defaults={"input": {"type": "text"}, "return": [{"name": "classes", "form": "classes"}]},
    options=("pair", "top_k", "raw_scores"),
    cpp=lambda _: {},
    reference=f"{__name__}.reference:ClassifierReference",
    extends_tensors=True,
)
