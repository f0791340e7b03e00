"""A text or a photo in, a vector in their shared space out. Or a photo's scores for labels."""

from torchcdk.tasks.candidates import MOST_LABELS, OPTIONS, CandidateKeys, planned
from torchcdk.tasks.task import PHOTO, Task

TASK = Task(
    defaults={
        "input": PHOTO | {"name": "image"},
        "return": [
            {"name": "embedding", "form": "embedding"},
            {"name": "classes", "form": "classes"},
        ],
        "top_k": MOST_LABELS,
        "hypothesis_template": "This is a photo of {}.",
    },
    keys=CandidateKeys,
    uses=frozenset(),
    example={"text": "a cat asleep on a sofa"},
    page_fields=(("image", "photo"), ("labels", "lines"), ("text", "text")),
    options=("text", "normalize", *OPTIONS),
    text_field="text",
    cpp=planned,
)
