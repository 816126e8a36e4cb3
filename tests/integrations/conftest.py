import pytest

from tests.harness import Server, empty_database
from tests.integrations.mosquitto import Collector, Mosquitto, connected


@pytest.fixture(scope="package")
def broker(tmp_path_factory):
    with Mosquitto(tmp_path_factory.mktemp("broker"), secure=True) as running:
        yield running


@pytest.fixture(scope="package")
def site(broker, tmp_path_factory):
    """The service as a plant would run it: two workers, tokens, and MQTT with TLS and a password."""
    folder = tmp_path_factory.mktemp("site")
    settings = {"admin_token": "a-long-secret-for-the-tests-only", "log_level": "debug"}
    with (
        empty_database("postgresql", folder) as url,
        Server(url, folder, workers=2, **settings, **broker.secure_settings) as server,
    ):
        yield connected(server)


@pytest.fixture
def collector(broker):
    with Collector(broker) as running:
        yield running
