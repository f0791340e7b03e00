"""One small function with an image and a table input, and the requests that it takes."""

import base64
import json
import re
from pathlib import Path

import torch
from PIL import Image

from tests.lambda_src.inputs.image.files import save
from torchcdk.local.url_event import url_event

SETTINGS = """
input:
  - {name: image, type: image, resize: 4, cast: float}
  - {name: rows, type: float, shape: [-1, 2]}
return:
  - {name: brightest, from: 0, type: int, operations: amax, item: true}
  - {name: repeated, from: 1, type: float}
"""


class Model(torch.nn.Module):
    """Its reply is 16 times the rows' size, and it fails on a row that starts above 100."""

    def forward(self, image, rows):
        choice = (rows[:, 0] > 100).long() * 5
        scale = torch.index_select(torch.ones(2), 0, choice)
        return image.amax(dim=(1, 2, 3)), (rows * scale.unsqueeze(1)).repeat(1, 16)


def encoded(file):
    return base64.b64encode(file).decode()


GREY = 51
PICTURE = Image.new("RGB", (8, 8), (GREY, GREY, GREY))
GOOD = {"image": encoded(save(PICTURE, "PNG")), "rows": [[0.5, 1.5]]}
REPLY = {"brightest": GREY, "repeated": [0.5, 1.5] * 16}


def http_event(request, path="/", content_type="application/json"):
    body = request if isinstance(request, bytes) else json.dumps(request).encode()
    return url_event("POST", path, [("Content-Type", content_type)], body)


def memory_bytes(function, field):
    status = Path(f"/proc/{function.pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+) kB", status)[1]) * 1024
