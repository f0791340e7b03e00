import pytest

from tests.lambda_src.limits.service import SETTINGS, Model


@pytest.fixture(scope="package", params=["libtorch", "onnxruntime"])
def package(request, workshop):
    return workshop.build(f"{SETTINGS}engine: {request.param}\n", Model())
