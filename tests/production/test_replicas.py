"""Two replicas on one PostgreSQL, one of them with two workers, act as one service."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np
import pytest

from eigenwatch.demo.plant import Reactor
from eigenwatch.storage.admin.migrate import migrate
from eigenwatch.storage.database import Database
from tests.harness import Server, empty_database, eventually, ok, table, timeline
from tests.production.helpers import upsets


@pytest.fixture(scope="module")
def replicas(tmp_path_factory):
    """Both start at once, on an empty database."""
    folder = tmp_path_factory.mktemp("replicas")
    with empty_database("postgresql", folder) as url, ExitStack() as stack:
        servers = [Server(url, folder, workers, admin_token="a-test-secret").launch() for workers in (1, 2)]
        for server in servers:
            stack.push(server)
            server.http.headers["Connection"] = "close"  # so that any worker may get the next request
        yield [server.wait() for server in servers]


def episodes(unit):
    return [
        [alarm[key] for key in ("kind", "started_at", "raised_at", "cleared_at")] for alarm in unit.alarms()
    ]


def test_batches_sent_to_each_in_turn_give_the_scores_and_alarms_of_one_process(replicas, server):
    alone, shared = (each.trained(lags=2, smoothing=2) for each in (server, replicas[0]))
    rows = np.concatenate(upsets(seed=2, count=3))
    for turn, start in enumerate(range(0, len(rows), 7)):
        batch = table(rows[start : start + 7], start=start)
        expected, reply = alone.send(batch), replicas[turn % 2].unit(shared.name).send(batch)
        assert reply["in_alarm"] == expected["in_alarm"]
        for name, scores in expected["statistics"].items():
            assert reply["statistics"][name] == pytest.approx(scores, rel=1e-9)
    assert episodes(shared) == episodes(alone) != []


def test_a_batch_sent_to_both_at_once_is_stored_once(replicas):
    name = replicas[0].trained().name
    with ThreadPoolExecutor(2) as pool:
        for start in range(0, 100, 10):
            batch = table(timeline("." * 10), start=start)
            sending = [pool.submit(replica.unit(name).send, batch) for replica in replicas]
            assert sorted(each.result()["counts"]["duplicate"] for each in sending) == [0, 10]
    assert replicas[1].unit(name).get()["samples"] == 100


def test_a_model_activated_on_one_serves_the_next_batch_on_all(replicas):
    unit = replicas[0].trained()
    unit.train(table(Reactor(seed=3).run(300)), method="pca")
    for turn in range(12):
        version = 1 + turn // 3 % 2
        if turn % 3 == 0:
            unit.patch(active_version=version)
        reply = replicas[turn % 3 > 0].unit(unit.name).send(table(timeline("."), start=turn))
        assert reply["version"] == version


def test_a_poller_misses_nothing_while_all_write(replicas):
    names = [replicas[0].trained(policy={"on_delay": 1, "off_delay": 1}).name for _ in range(4)]
    after = first = replicas[0].get("/v1/events", limit=10_000)["next"]
    flicker = timeline("x.")

    def write(number):
        for start in range(0, 40, 2):
            replicas[number % 2].unit(names[number]).send(table(flicker, start=start))

    seen = []
    with ThreadPoolExecutor(4) as pool:
        writers = pool.map(write, range(4))
        while len(seen) < 4 * 20 * 2:
            page = replicas[len(seen) % 2].get("/v1/events", after=after, wait=30)
            assert page["items"]
            seen, after = seen + page["items"], page["next"]
        list(writers)
    assert [event["id"] for event in seen] == list(range(first + 1, first + 161))
    for name in names:
        assert [event["type"] for event in seen if event["monitor"] == name] == ["raised", "cleared"] * 20


def test_a_token_revoked_on_one_stops_on_the_other(replicas):
    token = ok(replicas[1].http.post("/v1/tokens", json={"name": "panel", "role": "read"}), 201)["token"]

    def status():
        return replicas[0].http.get("/v1/caller", headers={"Authorization": f"Bearer {token}"}).status_code

    assert status() == 200
    assert replicas[1].http.delete("/v1/tokens/panel").status_code == 204
    eventually(lambda: status() == 401)


def test_simultaneous_starts_migrate_once(database_url):
    together = threading.Barrier(4)

    def start(_):
        with closing(Database(database_url)) as database:
            together.wait()
            migrate(database)
            with database.read() as db:
                query = "SELECT count(*) FROM alembic_version, counters WHERE name = 'events'"
                return db.exec_driver_sql(query).scalar()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(start, range(4))) == [1] * 4
