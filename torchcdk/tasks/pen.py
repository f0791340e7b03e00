"""What the tasks share to draw a reply on a photo."""

import colorsys

from PIL import Image, ImageDraw, ImageFont

_GOLDEN_ANGLE = 137.5  # page.js gives each class the same hue


def colour(index: int) -> tuple[int, int, int]:
    red, green, blue = colorsys.hls_to_rgb(index * _GOLDEN_ANGLE % 360 / 360, 0.65, 0.85)
    return round(red * 255), round(green * 255), round(blue * 255)


def caption(photo: Image.Image, left: float, top: float, text: str, index: int) -> float:
    """Gives its bottom edge."""
    pen, size = ImageDraw.Draw(photo), max(max(photo.size) // 45, 12)
    font, text = ImageFont.load_default(size), " ".join(text.split())
    width, height = pen.textlength(text, font) + size / 2, size * 1.4
    left, top = max(min(left, photo.width - width), 0), max(min(top, photo.height - height), 0)
    pen.rectangle((left, top, left + width, top + height), colour(index))
    pen.text((left + size / 4, top + height / 2), text, "black", font, "lm")
    return top + height
