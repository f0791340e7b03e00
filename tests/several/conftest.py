import pytest

from tests.several.listed import build, four_models


@pytest.fixture(scope="session")
def listed_settings(workshop):
    return four_models(workshop)


@pytest.fixture(scope="session")
def listed_package(listed_settings):
    return build(listed_settings, s3_client=True)
