"""A reply's mask on its photo."""

import base64
import io
from typing import Any

from PIL import Image

from torchcdk.tasks.pen import caption, colour

_MASK_OPACITY = 140


def draw(photo: Image.Image, answer: dict[str, Any]) -> None:
    mask = Image.open(io.BytesIO(base64.b64decode(answer["mask"]))).convert("I")
    colours = {one["index"]: colour(one["index"]) for one in answer["classes"]}
    planes = (
        mask.point([colours.get(index, (0, 0, 0))[n] for index in range(1 << 16)], "L")
        for n in range(3)
    )
    photo.paste(Image.merge("RGB", list(planes)), mask=Image.new("L", photo.size, _MASK_OPACITY))
    top = 0.0
    for one in answer["classes"][:12]:
        top = caption(photo, 0, top, f"{one['label']} {one['share']:.0%}", one["index"])
