"""A photo as Pillow prepares it, with the sizes that each library would give it."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from torchcdk.doubts import Doubt
from torchcdk.spec import Input

Size = tuple[int, int]
"""Height and width."""

_SIDEWAYS = (5, 6, 7, 8)
_LETTERBOX_GREY = 114
_VALUES_AT_ONCE = 1 << 24


@dataclass(frozen=True)
class Placement:
    """Where the upright photo lies in the model's input."""

    photo: Size
    resized: Size
    input: Size
    corner: Size
    """Of the resized photo. It is negative where that is cropped."""


def open_photo(file: bytes, field: Input | None = None) -> Image.Image:
    """Upright, in RGB. For a `field` with `draft`, a JPEG may be decoded smaller."""
    try:
        stored = Image.open(io.BytesIO(file))
        if field and field.draft and (field.resize or field.letterbox or field.fit_inside):
            step = -1 if stored.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS else 1
            height, width = stored.size[::-step]
            least = field.resize or place((height, width), field).resized
            height, width = (least, least) if isinstance(least, int) else least
            stored.draft(None, (width, height) if step == 1 else (height, width))
        image = ImageOps.exif_transpose(stored)
    except UnidentifiedImageError:
        raise ValueError("it holds no image in a known format") from None
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey; the handler scales it
        image = Image.fromarray((np.array(image) >> 8).astype(np.uint8))
    return image.convert("RGB")


def pixels(field: Input, image: Image.Image) -> torch.Tensor:
    if field.channels == 1:
        image = image.convert("L")
    at = place((image.height, image.width), field)
    if field.interpolation == "opencv":
        image = Image.fromarray(_blend(_blend(np.array(image), 1, at.resized[1]), 0, at.resized[0]))
    elif field.interpolation == "opencv_bicubic":
        sums = _cubic_sums(_cubic_sums(np.array(image), 1, at.resized[1]), 0, at.resized[0])
        image = Image.fromarray(((sums + 2**21) >> 22).clip(0, 255).astype(np.uint8))
    else:
        image = image.resize(at.resized[::-1], Image.Resampling[field.interpolation.upper()])
    fill = (_LETTERBOX_GREY if field.letterbox else 0,) * field.channels
    (canvas := Image.new(image.mode, at.input[::-1], fill)).paste(image, at.corner[::-1])
    planes = torch.from_numpy(np.atleast_3d(np.array(canvas))).permute(2, 0, 1)
    return (planes.flip(0) if field.order == "bgr" else planes)[None].contiguous()


def padded(field: Input, planes: torch.Tensor) -> torch.Tensor:
    """Raises ValueError if they are larger than `pad`."""
    if not field.pad:
        return planes
    below, beside = (room - side for room, side in zip(field.pad, planes.shape[2:], strict=True))
    if min(below, beside) < 0:
        raise ValueError(f"the image is larger than its `pad` of {list(field.pad)}")
    return torch.nn.functional.pad(planes, (0, beside, 0, below))


def at_photo_size(maps: torch.Tensor, at: Placement) -> Iterator[torch.Tensor]:
    """`[1, channels, height, width]` over the model's input, scaled bilinearly to the photo's
    pixels. It gives some rows at a time, as `[channels, rows, width]`."""
    ys, xs = (
        (((torch.arange(photo) + 0.5).double() * resized / photo + start) / whole * 2 - 1).float()
        for photo, resized, whole, start in zip(
            at.photo, at.resized, at.input, at.corner, strict=True
        )
    )
    for some in ys.split(max(_VALUES_AT_ONCE // len(xs) // maps.shape[1], 1)):
        grid = torch.stack(torch.meshgrid(xs, some, indexing="xy"), -1)[None]
        yield torch.nn.functional.grid_sample(maps, grid, "bilinear", "border", False)[0]


def crop_doubts(given: Input) -> Iterator[Doubt]:
    """For a reply that covers the whole photo."""
    largest = given.resize if isinstance(given.resize, tuple) else given.fit_inside
    if given.crop and (not largest or largest[0] > given.crop[0] or largest[1] > given.crop[1]):
        yield Doubt(
            "cropped_mask",
            "The model does not see what `crop` cuts off a photo, so there the mask would only "
            "repeat its edge. Under `input`, write `crop: null`, and give `resize` the "
            "`[height, width]` that the model takes.",
        )


def place(photo: Size, field: Input) -> Placement:
    resized = _resized(photo, field)
    whole = field.letterbox or field.crop or resized

    def start(spare: int) -> int:
        if field.rounding == "transformers" and not field.letterbox:
            return -(-spare // 2)
        return spare // 2 if spare > 0 else round(spare / 2)

    return Placement(
        photo, resized, whole, (start(whole[0] - resized[0]), start(whole[1] - resized[1]))
    )


def _resized(photo: Size, field: Input) -> Size:
    if field.letterbox:
        ratio = min(box / side for box, side in zip(field.letterbox, photo, strict=True))
        return max(round(photo[0] * ratio), 1), max(round(photo[1] * ratio), 1)
    if field.fit_inside:
        ratio = min(box / side for box, side in zip(field.fit_inside, photo, strict=True))
        return max(int(photo[0] * ratio), 1), max(int(photo[1] * ratio), 1)
    if isinstance(field.resize, tuple):
        return field.resize
    short, long = sorted(photo)
    side, most = field.resize or short, field.max_size
    sides = side, side * long // short
    if most and field.rounding == "torchvision" and sides[1] > most:
        sides = most * side // sides[1], most
    elif most and field.rounding == "transformers" and long / short * side > most:
        exact = most * short / long
        sides = (
            (short, long) if round(exact) == short else (round(exact), int(exact * long / short))
        )
    short, long = (max(one - one % field.size_divisor, field.size_divisor) for one in sides)
    return (long, short) if photo[1] <= photo[0] else (short, long)


def _blend(levels: np.ndarray, axis: int, size: int) -> np.ndarray:
    """Between the two nearest pixels, however far the image shrinks."""
    last = levels.shape[axis] - 1
    places = ((np.arange(size) + 0.5) * (last + 1) / size - 0.5).clip(0, last)
    before = places.astype(int)
    one, other = (levels.take(at, axis) for at in (before, (before + 1).clip(max=last)))
    share = (places - before).reshape(-1, *[1] * (levels.ndim - 1 - axis))
    # In Pillow's fixed point, which decides the many exact ties.
    near, far = (np.floor(weight * 2**22 + 0.5) for weight in (1 - share, share))
    return np.asarray((one * near + other * far) / 2**22 + 0.5, np.uint8)


def _cubic_sums(levels: np.ndarray, axis: int, size: int) -> np.ndarray:
    """Of the four nearest pixels, with OpenCV's weights in 2048ths. The edge is repeated."""
    stored = levels.shape[axis]
    places = ((np.arange(size) + 0.5) * (1 / (size / stored)) - 0.5).astype(np.float32)
    before = np.floor(places)
    share, bend = places - before, np.float32(-0.75)
    far = ((bend * (share + 1) - 5 * bend) * (share + 1) + 8 * bend) * (share + 1) - 4 * bend
    near, next_ = (((bend + 2) * x - (bend + 3)) * x * x + 1 for x in (share, 1 - share))
    sums = np.zeros((), np.int64)
    for step, weight in enumerate((far, near, next_, 1 - far - near - next_), start=-1):
        whole = np.rint(weight * 2048).astype(np.int64).reshape(-1, *[1] * (levels.ndim - 1 - axis))
        sums = sums + levels.take((before.astype(int) + step).clip(0, stored - 1), axis) * whole
    return sums
