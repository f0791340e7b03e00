"""A photo in, the boxes of its objects out."""

from typing import Annotated

from pydantic import Field

from torchcdk.tasks.task import PHOTO, Keys, Task

Share = Annotated[float, Field(ge=0, le=1)]


class DetectorKeys(Keys):
    threshold: Share = 0.5
    """For `object_detector`: the least score of a detection. A request may give its own."""
    iou: Share | None = None
    """For a YOLO that leaves suppression to the function: how far a box may overlap a better one
    of its class. If not given, 0.7, or 0.45 for YOLOv5's layout."""


TASK = Task(
    defaults={"input": PHOTO, "return": [{"name": "detections"}]},
    keys=DetectorKeys,
    uses=frozenset({"activation", "labels"}),
    options=("threshold",),
    drawn_field="detections",
    cpp=lambda spec: dict(spec.task_keys),
    reference=f"{__name__}.reference:DetectorReference",
    settle=f"{__name__}.framing:settle",
)
