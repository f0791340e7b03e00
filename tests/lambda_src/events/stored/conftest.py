import pytest

from tests.lambda_src.events.stored.scoring import MODEL, SETTINGS


@pytest.fixture(scope="session")
def scoring_settings(workshop):
    return workshop.settings(SETTINGS, MODEL)


@pytest.fixture(scope="session")
def scoring_package(workshop, scoring_settings):
    return workshop.build_file(scoring_settings, s3_client=True)
