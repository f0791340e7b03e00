"""Draws a reply's boxes or mask on the photo that was sent."""

import base64
import colorsys
import io
import json
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFont, ImageOps

from torchcdk.errors import TorchCdkError

_GOLDEN_ANGLE = 137.5  # page.js gives each class the same hue
_MASK_OPACITY = 140

Colour = tuple[int, int, int]


def check_target(target: Path) -> None:
    if Image.registered_extensions().get(target.suffix.lower()) not in ("PNG", "JPEG", "WEBP"):
        raise TorchCdkError(f"--draw cannot write {target.name}. End it in .png, .jpg or .webp.")


def drawn(request: bytes, reply: bytes, target: Path) -> bytes:
    """The content for `target`, in the format that its name says."""
    answer = json.loads(reply)
    if not (isinstance(answer, dict) and answer.keys() & {"detections", "mask"}):
        raise TorchCdkError("--draw needs the reply of a detector or a segmenter to one photo.")
    photo = _photo(json.loads(request))
    if "mask" in answer:
        _draw_mask(photo, answer)
    else:
        _draw_boxes(photo, answer["detections"])
    photo.save(file := io.BytesIO(), Image.registered_extensions()[target.suffix.lower()])
    return file.getvalue()


def _photo(request: dict[str, Any]) -> Image.Image:
    values = (value.get("b64") if isinstance(value, dict) else value for value in request.values())
    text = max((value for value in values if isinstance(value, str)), key=len)
    file = io.BytesIO(base64.urlsafe_b64decode(text.rpartition(",")[2] + "=="))
    return ImageOps.exif_transpose(Image.open(file)).convert("RGB")


def _colour(index: int) -> Colour:
    red, green, blue = colorsys.hls_to_rgb(index * _GOLDEN_ANGLE % 360 / 360, 0.65, 0.85)
    return round(red * 255), round(green * 255), round(blue * 255)


def _caption(photo: Image.Image, left: float, top: float, text: str, index: int) -> float:
    """Gives its bottom edge."""
    pen, size = ImageDraw.Draw(photo), max(max(photo.size) // 45, 12)
    font, text = ImageFont.load_default(size), " ".join(text.split())
    width, height = pen.textlength(text, font) + size / 2, size * 1.4
    left, top = max(min(left, photo.width - width), 0), max(min(top, photo.height - height), 0)
    pen.rectangle((left, top, left + width, top + height), _colour(index))
    pen.text((left + size / 4, top + height / 2), text, "black", font, "lm")
    return top + height


def _draw_boxes(photo: Image.Image, detections: list[dict[str, Any]]) -> None:
    for found in reversed(detections):
        (left, right), (top, bottom) = (sorted(found["box"][axis::2]) for axis in (0, 1))
        ImageDraw.Draw(photo).rectangle(
            (left, top, right, bottom), None, _colour(found["index"]), max(*photo.size, 600) // 300
        )
        _caption(photo, left, top, f"{found['label']} {found['score']:.0%}", found["index"])


def _draw_mask(photo: Image.Image, answer: dict[str, Any]) -> None:
    mask = Image.open(io.BytesIO(base64.b64decode(answer["mask"]))).convert("I")
    colours = {one["index"]: _colour(one["index"]) for one in answer["classes"]}
    planes = (
        mask.point([colours.get(index, (0, 0, 0))[n] for index in range(1 << 16)], "L")
        for n in range(3)
    )
    photo.paste(Image.merge("RGB", list(planes)), mask=Image.new("L", photo.size, _MASK_OPACITY))
    top = 0.0
    for one in answer["classes"][:12]:
        top = _caption(photo, 0, top, f"{one['label']} {one['share']:.0%}", one["index"])
