"""Photos for the image tasks, as a camera stores them."""

import base64
import io

import numpy as np
from PIL import ExifTags, Image, ImageOps


def photo(width=150, height=100, seed=0, orientation=1, form="PNG"):
    """Patches of colour. An `orientation` of 6 stands it on its side."""
    patches = np.random.default_rng(seed).integers(0, 256, (5, 7, 3), np.uint8)
    (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
    Image.fromarray(patches).resize((width, height)).save(file := io.BytesIO(), form, exif=exif)
    return file.getvalue()


def upright(file):
    return ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert("RGB")


def request(file, **fields):
    return {"data": base64.b64encode(file).decode(), **fields}


def post(path, file, accept="*/*"):
    from torchcdk.local.url_event import url_event

    return url_event("POST", path, [("Accept", accept)], file)


def rows(reply):
    return [[one["index"], one["score"], *one["box"]] for one in reply["detections"]]
