import pytest

from tests.release.handlers_in_one import HandlersInOne


@pytest.fixture(scope="session")
def released_handlers(tmp_path_factory):
    return HandlersInOne(tmp_path_factory.mktemp("handlers"))
