"""One holder at a time, however slow or faulty its work."""

import threading
from contextlib import closing

import pytest

from eigenwatch.monitoring.runner import Runner
from eigenwatch.storage import leases
from eigenwatch.storage.admin.migrate import migrate
from eigenwatch.storage.database import Database
from tests.harness import eventually


@pytest.fixture
def database(database_url):
    with closing(Database(database_url)) as database:
        migrate(database)
        yield database


def test_the_lease_is_renewed_while_the_work_is_stuck_and_its_record_passes_to_the_next_holder(database):
    def lease():
        with database.read() as db:
            return leases.find(db, "work")

    def stuck(tenure):
        tenure.record(published=7)
        go_on.wait()

    go_on, inherited = threading.Event(), []
    first = Runner(database, "work", stuck, seconds=0.3)
    first.start()
    taken = eventually(lease)
    eventually(lambda: lease().published == 7 and lease().expires_at > taken.expires_at)
    go_on.set()
    first.close()
    assert lease().expires_at == 0

    with closing(Runner(database, "work", lambda tenure: inherited.append(tenure.lease.published))) as second:
        second.start()
        assert eventually(lambda: inherited)[0] == 7


def test_work_that_fails_starts_again(database, caplog):
    def faulty(tenure):
        starts.append(tenure)
        raise RuntimeError("a fault")

    starts = []
    with closing(Runner(database, "work", faulty, seconds=0.3)) as runner:
        runner.start()
        eventually(lambda: len(starts) > 1)

    assert "will start again" in caplog.text
