import compileall
import os
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

# Before numpy loads, here and in every process that a test starts: threads only fight the other tests.
for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

pytest.register_assert_rewrite("tests.harness")
from eigenwatch_models.compiling import compile_all  # noqa: E402
from tests.harness import Server, empty_database  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Where PYTHONDONTWRITEBYTECODE is set, as in many containers, each server would compile the source."""
    if not hasattr(config, "workerinput"):
        for folder in ("app", "models", "migrations"):
            compileall.compile_dir(config.rootpath / folder, quiet=2)
        compile_all()  # once, rather than in each server that starts before another has saved it


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skip is a failure, so that a missing program cannot pass for a green run."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"nothing may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def plant_data():
    """The folder of public plant data, which is not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public plant data (../shared/data) is absent")
    return folder


@pytest.fixture(scope="session")
def start_shared(tmp_path_factory):
    """Starts one server per kind of database, when first asked, for all tests that do not disturb it."""
    with ExitStack() as stack:

        @cache
        def start(kind):
            folder = tmp_path_factory.mktemp(kind)
            return stack.enter_context(Server(stack.enter_context(empty_database(kind, folder)), folder))

        yield start


@pytest.fixture(scope="session")
def server(start_shared):
    """A running service on SQLite."""
    return start_shared("sqlite")


@pytest.fixture(params=["sqlite", "postgresql"])
def service(request, start_shared):
    """A running service, on each database in turn."""
    return start_shared(request.param)


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def database_url(request, tmp_path):
    """An empty database of each kind, for a test that starts and stops its own server."""
    with empty_database(request.param, tmp_path) as url:
        yield url
