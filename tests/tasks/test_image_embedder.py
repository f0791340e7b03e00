import numpy as np
import pytest
import torch
from torch import nn

from tests.tasks.photos import photo, request, upright

pytestmark = pytest.mark.filterwarnings("ignore")
TEXT = (
    "handler: image_embedder\nengine: onnxruntime\nnormalize: null\ninput: {resize: 20, crop: 20}"
)


class Tokens(nn.Module):
    def forward(self, x):
        return x.flatten(2).transpose(1, 2)


class Pooled(nn.Module):
    def forward(self, x):
        return x.flatten(2).transpose(1, 2), x[:, :, -1, -1]


@pytest.mark.parametrize(
    ("model", "keys", "pool"),
    [
        (nn.Identity(), "", lambda pixels: pixels.mean(0)),
        (Tokens(), "", lambda pixels: pixels.mean(0)),
        (Tokens(), "\npooling: cls", lambda pixels: pixels[0]),
        (Pooled(), "", lambda pixels: pixels[-1]),
    ],
)
def test_the_pooled_output_or_else_the_settings_pooling(bench, model, keys, pool):
    file = photo(20, 20)
    vector = pool(torch.tensor(np.array(upright(file))).reshape(-1, 3) / 255)
    reply, to_text = bench.checked(TEXT + keys, model).ask(request(file, text="a"), {"text": "a"})
    assert "`handler: multimodal_embedder`" in to_text["errorMessage"]
    assert reply == {"embedding": pytest.approx((vector / vector.norm()).tolist(), abs=1e-6)}
