import pytest

from tests.harness import empty_database


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """Here the databases differ most, so neither is left to the slow tests."""
    with empty_database(request.param, tmp_path) as url:
        yield url
