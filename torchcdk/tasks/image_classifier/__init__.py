"""A photo in, its likeliest classes out, prepared as ImageNet's models were trained."""

from torchcdk.tasks.task import IMAGENET, PHOTO, Task

TASK = Task(
    defaults={
        "input": PHOTO | {"resize": 256, "crop": 224},
        "normalize": IMAGENET,
        "return": [{"name": "classes", "form": "classes"}],
    },
    settle=f"{__name__}.framing:settle",
)
