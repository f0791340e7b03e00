"""The compiled handler's pixels against Pillow's. One file, so that one worker builds it."""

import base64
import random
import struct
import zlib

import pytest
from PIL import Image

from tests.lambda_src.inputs.image import files
from tests.lambda_src.inputs.image.files import (
    chunk,
    exif,
    noise,
    noisy_bmp,
    noisy_png,
    palette,
    save,
)

XMP = b'<rdf:Description tiff:Orientation="6"/>'


def animation(kind, **options):
    later = [noise(seed=1), noise(seed=2)]
    return save(noise(), kind, save_all=True, append_images=later, **options)


def ycck_jpeg():
    file = bytearray(save(noise(mode="CMYK"), "JPEG"))
    file[file.index(b"Adobe") + 11] = 2
    return bytes(file)


def inset_gif(**options):
    """Its frame covers only the middle of the screen."""
    file = bytearray(save(noise(20, 10, "P"), "GIF", **options))
    struct.pack_into("<HH", file, 6, 41, 30)
    struct.pack_into("<HH", file, file.index(b",\0\0\0\0\x14\0\x0a\0") + 1, 7, 9)
    return bytes(file)


def inset_webp():
    first = Image.new("RGBA", (53, 38))
    first.paste(noise(20, 10), (8, 6))
    return save(first, "WEBP", save_all=True, append_images=[noise(mode="RGBA")], lossless=True)


def masks(*values):
    return {"compression": 3, "table": struct.pack("<3I", *values)}


RLE8 = bytes([3, 7, 0, 3, 1, 2, 3, 0, 0, 0, 2, 9, 0, 2, 1, 1, 3, 5, 0, 0, 0, 1])
RLE4 = bytes([3, 0x7A, 0, 3, 0x12, 0x30, 0, 0, 0, 6, 0x45, 0x67, 0x89, 0, 0, 0, 6, 0xBC, 0, 1])

KINDS = {
    "jpeg 4:4:4": save(noise(), "JPEG", subsampling=0),
    "jpeg 4:2:2": save(noise(), "JPEG", subsampling=1),
    "jpeg 4:2:0": save(noise(), "JPEG"),
    "jpeg progressive": save(noise(), "JPEG", progressive=True),
    "jpeg restarts": save(noise(), "JPEG", restart_marker_blocks=2),
    "jpeg rgb": save(noise(), "JPEG", keep_rgb=True),
    "jpeg grey": save(noise(mode="L"), "JPEG"),
    "jpeg cmyk": save(noise(mode="CMYK"), "JPEG"),
    "jpeg ycck": ycck_jpeg(),
    "jpeg padded": save(noise(), "JPEG").replace(b"\xff\xdb", b"\0\0\xff\xdb", 1),
    "jpeg with more after it": animation("MPO"),
    "png transparent": save(noise(mode="P"), "PNG", transparency=bytes(range(200))),
    "png with gamma": noisy_png()[:33] + chunk(b"gAMA", b"\0\0\x30\0") + noisy_png()[33:],
    "png short palette": files.png(2, 1, b"\0\0\x09", 8, 3, before=chunk(b"PLTE", b"abcdef")),
    "png animated": animation("PNG"),
    "webp lossy": save(noise(), "WEBP"),
    "webp lossless": save(noise(), "WEBP", lossless=True),
    "webp alpha": save(noise(mode="RGBA"), "WEBP"),
    "webp animated": animation("WEBP"),
    "webp inset": inset_webp(),
    "gif": save(noise(), "GIF", interlace=False),
    "gif interlaced": save(noise(), "GIF", interlace=True),
    "gif grey": save(noise(mode="L"), "GIF"),
    "gif animated": animation("GIF", comment="three frames", loop=0),
    "gif inset": inset_gif(),
    "gif inset transparent": inset_gif(transparency=noise(20, 10, "P").getpixel((0, 0))),
    "bmp 1": noisy_bmp(1, table=palette(2)),
    "bmp 4": noisy_bmp(4, table=palette(16)),
    "bmp 8": noisy_bmp(8, table=palette(256)),
    "bmp 555": noisy_bmp(16),
    "bmp 565": noisy_bmp(16, **masks(0xF800, 0x7E0, 0x1F)),
    "bmp 24": noisy_bmp(24),
    "bmp 32": noisy_bmp(32),
    "bmp xbgr": noisy_bmp(32, **masks(0xFF000000, 0xFF0000, 0xFF00)),
    "bmp top down": noisy_bmp(24, height=-38),
    "bmp os/2": noisy_bmp(8, table=palette(256, 3), os2=True),
    "bmp rle8": files.bmp(6, 3, 8, RLE8, 1, palette(256)),
    "bmp rle4": files.bmp(6, 3, 4, RLE4, 2, palette(16)),
}
PNG_DEPTHS = {0: (1, 2, 4, 8, 16), 2: (8, 16), 3: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_file(decoder, kind):
    decoder.check(KINDS[kind])


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("colour_type", PNG_DEPTHS)
def test_each_png_depth(decoder, colour_type, interlaced):
    for bits in PNG_DEPTHS[colour_type]:
        decoder.check(noisy_png(bits, colour_type, interlaced))
    decoder.check(noisy_png(8, colour_type, interlaced, width=3, height=61))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_each_orientation(decoder, kind):
    for orientation in range(10):
        decoder.check(save(noise(), kind, exif=exif(orientation, "<>"[orientation % 2])))


RAW_PROFILE = f"\nexif\n{len(exif(6))}\n{exif(6)[:9].hex()}\n{exif(6)[9:].hex()}\n".encode()
TURNED = {
    "jpeg xmp": save(noise(), "JPEG", xmp=XMP),
    "webp xmp": save(noise(), "WEBP", xmp=b"<tiff:Orientation>8</tiff:Orientation>"),
    "exif before xmp": save(noise(), "JPEG", xmp=XMP, exif=exif(3)),
    "damaged exif": save(noise(), "JPEG", exif=exif(6)[:20]),
    "png late exif": noisy_png(after=chunk(b"eXIf", exif(6)[6:])),
    "png xmp": noisy_png(after=chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0en\0\0" + XMP)),
    "png packed xmp": noisy_png(
        after=chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(XMP))
    ),
    "png raw profile": noisy_png(
        after=chunk(b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(RAW_PROFILE))
    ),
}


@pytest.mark.parametrize("place", TURNED)
def test_orientation_wherever_pillow_finds_it(decoder, place):
    decoder.check(TURNED[place])


@pytest.mark.parametrize("draws", [80, pytest.param(800, marks=pytest.mark.slow)])
def test_any_size_and_orientation(decoder, draws):
    draw = random.Random(draws)
    for seed in range(draws):
        width, height = (round(2 ** draw.uniform(0, 9)) for _ in range(2))
        kind, options = draw.choice(
            [("PNG", {}), ("JPEG", {"progressive": True})]
            + [("JPEG", {"subsampling": choice}) for choice in range(3)]
        )
        file = save(noise(width, height, seed=seed), kind, exif=exif(seed % 8 + 1), **options)
        decoder.check(file, ["grey", "cropped", "squashed", "padded", "imagenet"])


def test_sample_files(decoder, shared_data):
    suffixes = (".jpg", ".png", ".gif", ".webp", ".bmp")
    paths = [path for path in sorted(shared_data.rglob("*")) if path.suffix in suffixes]
    assert paths
    for path in paths:
        decoder.check(path.read_bytes(), ["imagenet", "grey"])


@pytest.mark.parametrize("size", [(20_000, 1), (1, 20_000), (300_000, 2), (2, 300_000)])
def test_extreme_shapes(decoder, size):
    decoder.check(save(noise(*size), "PNG"), ["squashed", "padded"])
    plain = save(Image.new("RGB", size, (10, 20, 30)), "PNG")
    # Pillow would first make the whole resized image, which takes gigabytes.
    pixels = decoder.send(plain, ["imagenet"]).json()["imagenet"]
    assert pixels == [[[[level] * 224] * 224 for level in (10, 20, 30)]]


@pytest.mark.slow
@pytest.mark.parametrize("size", [(60_000_000, 1), (1, 60_000_000)])
def test_sixty_million_pixels_in_a_line(decoder, size):
    width, height = size
    file = files.png(width, height, (b"\0" + b"\x4d" * width) * height)
    assert decoder.send(file, ["cropped"]).json()["cropped"] == [[[[0x4D] * 20] * 17] * 3]
    assert decoder.refusal(file, "grey").startswith("TooLarge")


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "more after" not in kind])
def test_a_truncated_file_is_refused(decoder, kind):
    file = KINDS[kind]
    for length in (13, len(file) // 2, len(file) - 6):
        message = decoder.refusal(file[:length])
        assert message.startswith("InvalidInput")
        assert "truncated" in message


def test_damage_outside_the_crop_is_refused(decoder):
    jpeg = save(noise(40, 400), "JPEG")
    assert "premature end" in decoder.refusal(jpeg[:-300] + b"\xff\xd9")
    png = bytearray(noisy_png(width=40, height=400))
    png[-40] ^= 1
    assert "The PNG file cannot be read" in decoder.refusal(bytes(png))
    assert "Not enough image data" in decoder.refusal(files.png(4, 400, bytes(5 * 399)))


FOREIGN = {
    "HEIC": b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(40),
    "AVIF": b"\0\0\0\x18ftypmif1\0\0\0\0mif1avif" + bytes(40),
    "TIFF": save(noise(), "TIFF"),
    "PDF": save(noise(), "PDF"),
    "still in base64": base64.b64encode(save(noise(), "JPEG")),
    "no known image format": b"a secret",
}


@pytest.mark.parametrize("name", FOREIGN)
def test_other_formats_are_named(decoder, name):
    message = decoder.refusal(FOREIGN[name])
    assert message.startswith("InvalidInput")
    assert name in message
    assert '"cropped"' in message
    assert "secret" not in message


def test_a_jpeg_of_endless_scans_is_refused(decoder):
    file = save(Image.new("L", (64, 64)), "JPEG", progressive=True)
    start = file.index(b"\xff\xda")
    first_scan = file[start : file.index(b"\xff\xc4", start)]
    whole_values = first_scan[:9] + b"\0" + first_scan[10:]  # so that it may be repeated
    message = decoder.refusal(file[:start] + whole_values * 200 + b"\xff\xd9")
    assert message.startswith("TooLarge")
    assert "scans" in message
