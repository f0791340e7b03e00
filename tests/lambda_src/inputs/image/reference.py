"""What Pillow and torchvision's Resize and CenterCrop make of an image file."""

import io
import warnings

import numpy as np
from PIL import Image, ImageOps


def reference(file, resize=None, crop=None, channels=3):
    """Give uint8 pixels as [1, C, H, W]. Sizes are (height, width)."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
        if image.mode == "I;16":
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        image = image.convert("RGB" if channels == 3 else "L")
    if isinstance(resize, int):
        long = int(resize * max(image.size) / min(image.size))
        resize = (long, resize) if image.width <= image.height else (resize, long)
    if resize:
        image = image.resize(resize[::-1], Image.Resampling.BILINEAR)
    if crop:
        top, left = crop_start(image.height, crop[0]), crop_start(image.width, crop[1])
        image = image.crop((left, top, left + crop[1], top + crop[0]))
    return np.atleast_3d(image).transpose(2, 0, 1)[None]


def crop_start(size, crop):
    """A negative start pads with black."""
    return round((size - crop) / 2) if size >= crop else -((crop - size) // 2)
