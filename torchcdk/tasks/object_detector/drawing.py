"""A reply's boxes on its photo."""

from typing import Any

from PIL import Image, ImageDraw

from torchcdk.tasks.pen import caption, colour


def draw(photo: Image.Image, answer: dict[str, Any]) -> None:
    for found in reversed(answer["detections"]):
        (left, right), (top, bottom) = (sorted(found["box"][axis::2]) for axis in (0, 1))
        ImageDraw.Draw(photo).rectangle(
            (left, top, right, bottom), None, colour(found["index"]), max(*photo.size, 600) // 300
        )
        caption(photo, left, top, f"{found['label']} {found['score']:.0%}", found["index"])
