"""While the database cannot serve, callers are told to come back; afterwards all goes on unaided."""

import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial

import psycopg
import pytest

from eigenwatch.demo.plant import Reactor
from eigenwatch.domain.errors import UnavailableError
from eigenwatch.storage import monitors
from eigenwatch.storage.database import Database
from tests.harness import Server, empty_database, eventually, ok, table
from tests.production.helpers import linux_only, put_off
from tests.production.relay import Relay

ROWS = Reactor(seed=2).run(200)
FIRST, SECOND = table(ROWS[:100]), table(ROWS[100:], start=100)


@pytest.fixture(scope="module")
def direct_url():
    with empty_database("postgresql", None) as url:
        yield url


@pytest.fixture(scope="module")
def relay(direct_url):
    with closing(Relay(direct_url)) as relay:
        yield relay


@pytest.fixture(scope="module")
def relayed(relay, tmp_path_factory):
    url = f"{relay.url}&connect_timeout=2"
    with Server(
        url, tmp_path_factory.mktemp("relayed"), database_timeout=2, admin_token="a-secret"
    ) as server:
        yield server


def fed(server):
    unit = server.trained(lags=1)
    unit.send(FIRST)
    return unit


def assert_out(unit):
    assert "database" in put_off(unit.post("samples", SECOND))
    put_off(unit.server.http.get("/readyz"))
    ok(unit.server.http.get("/healthz"))


def assert_the_outage_is_on_record(unit):
    (alarm,) = eventually(lambda: unit.alarms(kind="feed"))
    assert (alarm["state"], "cannot be stored" in alarm["message"]) == ("cleared", True)


def assert_recovers(unit):
    eventually(lambda: unit.server.http.get("/readyz").is_success, 60)
    assert unit.send(SECOND)["counts"]["accepted"] == 100  # so the refused attempt left nothing behind
    assert unit.get("samples")["rows"] == ROWS.tolist()
    undisturbed = unit.backtest(table(ROWS))["statistics"]["t2"]
    assert unit.get("scores")["statistics"]["t2"] == pytest.approx(undisturbed, rel=1e-9)


def test_postgresql_down(relay, relayed):
    unit = fed(relayed)
    relay.cut()
    try:
        assert_out(unit)
        for path in ("/v1/alarms", "/v1/events?wait=1", unit.path):
            put_off(relayed.http.get(path))
    finally:
        relay.mend()
    assert_recovers(unit)


def test_postgresql_restarted_between_two_batches_goes_unnoticed(relay, relayed):
    unit = fed(relayed)
    relay.cut()
    relay.mend()
    assert unit.send(SECOND)["counts"]["accepted"] == 100


@pytest.mark.slow
def test_postgresql_hanging(relay, relayed):
    unit = fed(relayed)
    token = ok(relayed.http.post("/v1/tokens", json={"name": "panel", "role": "read"}), 201)["token"]
    ask = partial(relayed.http.get, "/v1/caller", headers={"Authorization": f"Bearer {token}"}, timeout=30)
    relay.freeze()
    try:
        with ThreadPoolExecutor(31) as pool:
            # Were each to wait for its own look at the tokens, the last would wait for a minute.
            callers = [pool.submit(relayed.http.get, "/readyz"), *(pool.submit(ask) for _ in range(30))]
            put_off(unit.post("samples", SECOND))
            for caller in callers:
                put_off(caller.result())
        ok(relayed.http.get("/healthz"))
    finally:
        relay.mend()
    assert_recovers(unit)


@contextmanager
def failing_writes(url, condition):
    """The error of a full or read-only server, without filling a disk."""
    with psycopg.connect(url, autocommit=True) as db:
        db.execute(
            f"CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE {condition}; END'"
        )
        for name in ("chunks", "jobs"):
            db.execute(f"CREATE TRIGGER fail BEFORE INSERT ON {name} EXECUTE FUNCTION fail()")
        db.execute(
            "CREATE TRIGGER fail BEFORE UPDATE ON monitors FOR EACH ROW "
            "WHEN (NEW.tail IS DISTINCT FROM OLD.tail) EXECUTE FUNCTION fail()"
        )
        try:
            yield
        finally:
            db.execute("DROP FUNCTION fail CASCADE")


@pytest.mark.parametrize("condition", ["disk_full", "read_only_sql_transaction"])
def test_postgresql_refusing_writes(relayed, direct_url, condition):
    unit = fed(relayed)
    with failing_writes(direct_url, condition):
        assert_out(unit)
        assert (unit.get()["samples"], unit.get()["status"]) == (100, "no_data")
    assert_recovers(unit)
    assert_the_outage_is_on_record(unit)


@pytest.mark.slow
def test_a_frozen_replica_loses_its_lock_on_a_monitor(relayed, direct_url):
    unit = fed(relayed)

    def freeze_while_writing():
        with closing(Database(direct_url, patience=1)) as replica, replica.write() as db:
            assert monitors.lock(db, [unit.name])
            eventually(lambda: unit.post("samples", SECOND).is_success)

    with pytest.raises(UnavailableError):  # once it thaws, it can no longer commit
        freeze_while_writing()
    assert unit.get()["samples"] == 200


@linux_only
@pytest.mark.slow
def test_sqlite_full(tmp_path):
    with Server(f"sqlite:///{tmp_path}/small.db", tmp_path) as server:
        unit = fed(server)
        room, hard = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (2**14, hard))  # less than a commit
        assert_out(unit)
        assert (unit.get()["samples"], unit.get()["status"]) == (100, "no_data")
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (room, hard))
        assert_recovers(unit)
        assert_the_outage_is_on_record(unit)
