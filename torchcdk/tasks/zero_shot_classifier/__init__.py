"""A text and some labels in, their scores out, by a model that tells what a text entails."""

from torchcdk.tasks.candidates import MOST_LABELS, OPTIONS, CandidateKeys, planned
from torchcdk.tasks.task import EXAMPLE_TEXT, Task


class ZeroShotKeys(CandidateKeys):
    multi_label: bool = False
    """For `zero_shot_classifier`: score each label by itself, so that several may be likely. A
    request may give its own."""


TASK = Task(
    defaults={
        "input": {"type": "text"},
        "return": [{"name": "classes", "form": "classes"}],
        "top_k": MOST_LABELS,
        "hypothesis_template": "This example is {}.",
    },
    keys=ZeroShotKeys,
    uses=frozenset({"labels", "prompt"}),
    example={"data": EXAMPLE_TEXT, "labels": ["travel", "cooking", "money"]},
    page_fields=(("data", "text"), ("labels", "lines")),
    reads_pairs=True,
    options=(*OPTIONS, "multi_label"),
    cpp=planned,
    reference=f"{__name__}.reference:ZeroShotReference",
)
