import pytest

from tests.lambda_src.handler.models import TABLE, Table


@pytest.fixture(scope="session")
def table_files(workshop):
    model = workshop.settings("", Table()).with_name("model.pt")
    return {
        engine: workshop.settings(f"{TABLE}engine: {engine}", model)
        for engine in ("libtorch", "onnxruntime")
    }


@pytest.fixture(scope="session", params=["libtorch", "onnxruntime"])
def table(request, workshop, table_files):
    return workshop.build_file(table_files[request.param])


@pytest.fixture(scope="session")
def libtorch_table(workshop, table_files):
    return workshop.build_file(table_files["libtorch"])


@pytest.fixture(scope="session")
def onnx_table(workshop, table_files):
    return workshop.build_file(table_files["onnxruntime"])
