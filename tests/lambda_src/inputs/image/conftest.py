import base64

import numpy as np
import pytest
import torch
import yaml

from tests.lambda_src.inputs.image.files import noise, save
from tests.lambda_src.inputs.image.reference import reference

OPTIONS = {
    "whole": {},
    "grey": {"channels": 1, "resize": 19},
    "cropped": {"resize": 24, "crop": [17, 20]},
    "squashed": {"resize": [9, 30]},
    "padded": {"crop": [33, 12]},
    "imagenet": {"resize": 256, "crop": [224, 224]},
}
SMALL = ("whole", "grey", "cropped", "squashed", "padded")


class Identity(torch.nn.Module):
    def forward(self, whole, grey, cropped, squashed, padded, imagenet):
        return whole, grey, cropped, squashed, padded, imagenet


class Decoder:
    """The compiled handler, with one image input for each entry of OPTIONS."""

    def __init__(self, function):
        self.function = function
        self.dot = base64.b64encode(save(noise(1, 1), "PNG")).decode()

    def send(self, file, names):
        request = dict.fromkeys(OPTIONS, self.dot)
        request |= dict.fromkeys(names, base64.b64encode(file).decode())
        return self.function.invoke(request, timeout=120)

    def check(self, file, names=SMALL):
        answer = self.send(file, names)
        assert not answer.failed, answer.body
        reply = answer.json()
        for name in names:
            expected = reference(file, **OPTIONS[name])
            np.testing.assert_array_equal(np.array(reply[name]), expected, err_msg=name)

    def refusal(self, file, name="cropped"):
        answer = self.send(file, [name])
        assert answer.failed
        return "{errorType}: {errorMessage}".format(**answer.json())


@pytest.fixture(scope="package")
def decoder(workshop):
    settings = {
        "input": [{"name": name, "type": "image", **keys} for name, keys in OPTIONS.items()],
        "return": [
            {"name": name, "from": index, "type": "int", "nested": True}
            for index, name in enumerate(OPTIONS)
        ],
    }
    with workshop.start(workshop.build(yaml.safe_dump(settings), Identity())) as function:
        yield Decoder(function)
