"""A text in, its entities out: the stretches that name a person, a place and so on."""

from typing import Literal

from torchcdk.tasks.task import Keys, Task


class EntityKeys(Keys):
    aggregation: Literal["simple", "first", "average", "max"] = "simple"
    """For `token_classifier`: how tokens become entities, as transformers' `aggregation_strategy`.
    All but `simple` give each word one label."""


TASK = Task(
    defaults={"input": {"type": "text"}, "return": [{"name": "entities"}]},
    keys=EntityKeys,
    uses=frozenset({"labels"}),
    options=("aggregation",),
    cpp=lambda spec: dict(spec.task_keys),
    reference=f"{__name__}.reference:EntityReference",
)
