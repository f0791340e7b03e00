"""A photo in, the class of each of its pixels out."""

from torchcdk.tasks.task import IMAGENET, PHOTO, Task

TASK = Task(
    defaults={
        "input": PHOTO | {"resize": 520, "spans_padding": True},
        "normalize": IMAGENET,
        "return": [{"name": "mask"}],
    },
    uses=frozenset({"labels"}),
    drawn_field="mask",
    cpp=lambda _: {},
    reference=f"{__name__}.reference:SegmenterReference",
)
