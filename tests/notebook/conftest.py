import pytest

from eigenwatch import notebook
from eigenwatch.client import Client
from tests.notebook.plant import normal


@pytest.fixture(scope="session")
def model():
    return notebook.train(normal(), method="pca")


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture
def monitor(server, client, model):
    """The name of a new monitor with that model."""
    return client.import_model(server.unit().name, model)["monitor"]


@pytest.fixture
def pyplot():
    """Without windows."""
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    yield pyplot
    pyplot.close("all")
