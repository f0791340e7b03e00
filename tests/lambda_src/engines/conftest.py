from contextlib import contextmanager

import pytest
import torch
from torch import nn

SETTINGS = """
input: {type: float, shape: [-1, 3, -1, -1]}
return:
  - {name: output, type: float}
  - {name: label, type: long, operations: argmax, item: true}
"""


@pytest.fixture(scope="package")
def convnet():
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Conv2d(3, 16, 3),
        nn.BatchNorm2d(16),
        nn.ReLU(inplace=True),
        nn.Conv2d(16, 16, 3),
        nn.Tanh(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(16, 5),
    ).eval()


@pytest.fixture(scope="package")
def image():
    return torch.randn(1, 3, 8, 10, generator=torch.Generator().manual_seed(1)) * 3


@pytest.fixture(scope="package")
def libtorch_package(workshop, convnet):
    return workshop.build(SETTINGS + "explain: true\n", convnet)


@pytest.fixture(scope="package")
def onnxruntime_package(workshop, convnet):
    return workshop.build(SETTINGS + "engine: onnxruntime\n", convnet)


@pytest.fixture(params=["libtorch", "onnxruntime"])
def package(request):
    return request.getfixturevalue(f"{request.param}_package")


@pytest.fixture
def serving(workshop, libtorch_package, tmp_path):
    """Runs the libtorch function on another module, in a layer with no manifest."""

    @contextmanager
    def start(module):
        torch.jit.script(module).save(tmp_path / "model.ptc")
        with workshop.start(libtorch_package, env={"TORCHCDK_LAYER_DIR": str(tmp_path)}) as fn:
            yield fn

    return start
