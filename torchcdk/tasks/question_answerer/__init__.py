"""A question and a text in, the stretch of that text that answers it out."""

from torchcdk.tasks.task import EXAMPLE_TEXT, Task

TASK = Task(
    defaults={"input": {"name": "question", "type": "text"}, "return": [{"name": "answer"}]},
    uses=frozenset(),
    example={"question": "Where did Maria move?", "context": EXAMPLE_TEXT},
    page_fields=(("question", "text"), ("context", "text")),
    reads_pairs=True,
    cpp=lambda _: {},
    reference=f"{__name__}.reference:AnswerReference",
)
