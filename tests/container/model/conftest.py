import pytest

from tests.container.model.layers import Bench


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)
