"""An image input as its C++ decoder. What is at its default is left out."""

from torchcdk.codegen.literals import Braces, Code, expression
from torchcdk.spec import Input


def image_decoder(given: Input) -> Code:
    options: dict[str, object] = {
        "resize": _size(given.resize),
        "crop": _size(given.crop),
        "channels": None if given.channels == 3 else given.channels,
        "draft": given.draft or None,
        "interpolation": _choice("Interpolation", given.interpolation, "bilinear"),
        "max_size": given.max_size,
        "size_divisor": None if given.size_divisor == 1 else given.size_divisor,
        "letterbox": _size(given.letterbox),
        "bgr": given.order == "bgr" or None,
        "rounding": _choice("SizeRounding", given.rounding, "torchvision"),
        "fit_inside": _size(given.fit_inside),
        "frame": _size(given.pad) if given.spans_padding else None,
    }
    return Code(f"image_decoder({expression(Braces('', options))})")


def _choice(kind: str, value: str, default: str) -> Code | None:
    return None if value == default else Code(f"{kind}::{value}")


def _size(size: int | tuple[int, int] | None) -> object:
    return Braces("ImageSize", list(size)) if isinstance(size, tuple) else size
