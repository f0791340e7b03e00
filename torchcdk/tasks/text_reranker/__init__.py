"""A query and some texts in, the texts' ranks out, by a model that reads each pair together."""

from torchcdk.tasks.task import Task

TASK = Task(
    defaults={"input": {"name": "query", "type": "text"}, "return": [{"name": "ranks"}]},
    uses=frozenset({"activation", "prompt"}),
    page_fields=(("query", "text"), ("texts", "lines")),
    reads_pairs=True,
    options=("top_k", "raw_scores"),
    cpp=lambda _: {},
    reference=f"{__name__}.reference:RerankerReference",
)
