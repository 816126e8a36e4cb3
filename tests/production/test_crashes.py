import pytest

from benchmarks import crashes


@pytest.mark.slow
def test_kills_under_load_lose_and_double_nothing(database_url, tmp_path):
    checked = crashes.run(database_url, tmp_path, kills=2)
    assert checked["process alarms"] >= len(crashes.CLIENTS)
