import pytest

from tests.lambda_src.inputs.text.probing import build_probe


@pytest.fixture(scope="session")
def probe(tmp_path_factory):
    return build_probe(tmp_path_factory.mktemp("probe"))
