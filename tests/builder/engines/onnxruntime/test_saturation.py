"""A user's own int8 file gives the same answers on Lambda's CPU as on one with VNNI."""

import numpy as np
import pytest
import torch
from onnxruntime import quantization
from torch import nn

from tests.support.layers import onnx_file, settings
from torchcdk.lambda_cpu import as_on_lambda
from torchcdk.local import start_zips

ROW = torch.full((1, 64), 5.0)


class Rows(quantization.CalibrationDataReader):
    def __init__(self):
        self.feeds = iter([{"x": ROW.numpy()}, {"x": np.zeros((1, 64), np.float32)}])

    def get_next(self):
        return next(self.feeds, None)


class Trained(nn.Module):
    """As quantization-aware training leaves it."""

    def __init__(self, linear):
        super().__init__()
        self.linear = linear

    def forward(self, x):
        x = torch.fake_quantize_per_tensor_affine(x, 5 / 255, 0, 0, 255)
        weight = torch.fake_quantize_per_tensor_affine(self.linear.weight, 1 / 127, 0, -128, 127)
        return torch.fake_quantize_per_tensor_affine(x @ weight.T, 2.0, 0, 0, 255)


@pytest.mark.parametrize("form", ["dynamic", "QDQ", "QOperator", "trained"])
def test_full_weights_do_not_saturate(bench, form):
    model = nn.Linear(64, 16, bias=False).requires_grad_(False)
    model.weight.fill_(1)
    source, file = onnx_file(bench, model, (ROW,), ["x"]), bench.folder / "int8.onnx"
    if form == "trained":
        torch.onnx.export(Trained(model), (ROW,), file, input_names=["x"], dynamo=False)
    elif form == "dynamic":
        quantization.quantize_dynamic(source, file)
    else:
        quantization.quantize_static(
            source,
            file,
            Rows(),
            quant_format=quantization.QuantFormat[form],
            activation_type=quantization.QuantType.QUInt8,
        )
    checked = bench.checked(settings("[1, 64]", reply="{output: {}}"), file)
    assert "use all 8 bits" in checked.text
    with start_zips(*checked.zips, as_on_lambda(bench.folder)) as function:
        assert function.invoke({"data": ROW.tolist()}).json() == {
            "output": pytest.approx([320] * 16, rel=0.01)
        }
