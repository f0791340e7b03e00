"""A photo in, its likeliest classes out, prepared as ImageNet's models were trained."""

from torchcdk.tasks.task import Task

TASK = Task(
    defaults={
        "input": {"type": "image", "resize": 256, "crop": 224, "cast": "float", "divide": 255},
        "normalize": {"means": [0.485, 0.456, 0.406], "stddevs": [0.229, 0.224, 0.225]},
        "return": [{"name": "classes", "form": "classes"}],
    }
)
