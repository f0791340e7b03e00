"""Makes image files, the kinds that Pillow reads but cannot write included."""

import io
import struct
import zlib

import numpy as np
from PIL import Image

ADAM7 = ((0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2))
ADAM7 += ((1, 0, 2, 1),)
PNG_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}


def random_values(shape, bits=8, seed=0):
    return np.random.default_rng(seed).integers(0, 1 << bits, shape)


def noise(width=53, height=38, mode="RGB", seed=0):
    """Noise shows up any pixel that is misplaced or rounded otherwise."""
    if mode in ("1", "P"):
        return noise(width, height, seed=seed).convert(mode)
    values = random_values((height, width, Image.getmodebands(mode)), seed=seed)
    return Image.frombytes(mode, (width, height), values.astype(np.uint8).tobytes())


def save(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def exif(orientation, endian=">"):
    tags = Image.Exif()
    tags.endian = endian
    tags[0x010F] = "A camera"
    tags[0x0112] = orientation
    return tags.tobytes()


def pack(row, bits):
    if bits == 16:
        return row.astype(">u2").tobytes()
    return np.packbits(np.unpackbits(row.astype(np.uint8).reshape(-1, 1), 1)[:, -bits:]).tobytes()


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(width, height, rows, bits=8, colour_type=0, interlaced=False, before=b"", after=b""):
    header = struct.pack(">IIBBBBB", width, height, bits, colour_type, 0, 0, interlaced)
    pixels = chunk(b"IDAT", zlib.compress(rows, 1))
    parts = (chunk(b"IHDR", header), before, pixels, after, chunk(b"IEND", b""))
    return b"\x89PNG\r\n\x1a\n" + b"".join(parts)


def noisy_png(bits=8, colour_type=2, interlaced=False, width=53, height=38, after=b""):
    values = random_values((height, width, PNG_CHANNELS[colour_type]), bits)
    passes = ADAM7 if interlaced else [(0, 0, 1, 1)]
    rows = [row for y, x, down, across in passes for row in values[y::down, x::across] if row.size]
    data = b"".join(b"\0" + pack(row, bits) for row in rows)
    before = chunk(b"PLTE", palette(1 << bits, 3)) if colour_type == 3 else b""
    return png(width, height, data, bits, colour_type, interlaced, before, after)


def palette(colours, entry_size=4):
    return random_values((colours, entry_size), seed=1).astype(np.uint8).tobytes()


def bmp(width, height, bits, data, compression=0, table=b"", os2=False):
    """`table` is the palette, or the colour masks."""
    if os2:
        header = struct.pack("<IHHHH", 12, width, height, 1, bits)
    else:
        header = struct.pack("<IiiHHI20x", 40, width, height, 1, bits, compression)
    offset = 14 + len(header) + len(table)
    return struct.pack("<2sI4xI", b"BM", offset + len(data), offset) + header + table + data


def noisy_bmp(bits, width=53, height=38, **options):
    stride = (width * bits + 31) // 32 * 4
    data = random_values(stride * abs(height)).astype(np.uint8).tobytes()
    return bmp(width, height, bits, data, **options)
