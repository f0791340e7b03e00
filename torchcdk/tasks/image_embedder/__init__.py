"""A photo in, a vector of unit length out."""

from torchcdk.tasks.task import IMAGENET, PHOTO, Task

TASK = Task(
    defaults={
        "input": PHOTO | {"resize": 256, "crop": 224},
        "normalize": IMAGENET,
        "return": [{"name": "embedding", "form": "embedding"}],
    },
    cpp=lambda _: {},
    reference=f"{__name__}.reference:ImageEmbedderReference",
)
