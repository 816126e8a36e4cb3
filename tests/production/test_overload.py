"""What waits is bounded: past a bound comes a 503 at once, and other kinds of work go on."""

import asyncio
import resource
import select
import sqlite3
from contextlib import ExitStack, closing

import orjson
import pytest

from eigenwatch.api import admission
from eigenwatch.demo.plant import Reactor
from eigenwatch.domain.errors import UnavailableError
from eigenwatch.monitoring.alarms import events
from eigenwatch.monitoring.ingest import committer
from eigenwatch.monitoring.training import trainer
from tests.harness import Server, eventually, ok, table, timeline
from tests.production.helpers import opened, put_off, training_runs

MAX_BODY = 12_000_000
ROW = table(timeline("."))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))  # for the test's own connections
    folder = tmp_path_factory.mktemp("overload")
    with Server(f"sqlite:///{folder}/plant.db", folder, max_body_bytes=MAX_BODY) as server:
        yield server


@pytest.fixture
def unit(small):
    return small.trained()


def answered(connections, count):
    """The status codes of those that have a reply, once there are that many."""
    waiting, by_number = select.poll(), {connection.fileno(): connection for connection in connections}
    for connection in connections:
        waiting.register(connection, select.POLLIN)
    eventually(lambda: len(waiting.poll(0)) >= count, 60)
    return [int(by_number[number].recv(2**16).split()[1]) for number, _ in waiting.poll(0)]


def open_many(stack, count, *request):
    return [stack.enter_context(opened(*request)) for _ in range(count)]


def assert_in_service(unit):
    ok(unit.server.http.get("/readyz"))
    unit.send(ROW)


def test_pollers(small, unit):
    request = f"GET /v1/events?after={small.get('/v1/events')['next']}&wait=300"
    with ExitStack() as stack:
        pollers = open_many(stack, events.MOST_POLLERS + 3, small, request)
        assert answered(pollers, 3) == [503] * 3
        assert_in_service(unit)
        unit.patch(policy={"on_delay": 2})
        assert answered(pollers, events.MOST_POLLERS).count(200) == events.MOST_POLLERS


def test_requests(small, unit):
    with ExitStack() as stack:
        other = stack.enter_context(closing(sqlite3.connect(small.database_url.removeprefix("sqlite:///"))))
        other.execute("BEGIN IMMEDIATE")  # so that none can end
        head = (small, f"DELETE {unit.path}-absent")
        assert answered(open_many(stack, admission.MOST_REQUESTS + 3, *head), 3) == [503] * 3
        assert "under way" in put_off(small.http.get(unit.path))
        assert "under way" in put_off(small.http.patch(unit.path, json={}))
        ok(small.http.get("/healthz"))
    eventually(lambda: small.http.get(unit.path).is_success)


def test_uploads_that_trickle_keep_nobody_out(small, unit):
    with ExitStack() as stack:
        head = (small, f"POST {unit.path}/backtest", "Content-Length: 1000000\r\n")
        for upload in open_many(stack, admission.MOST_REQUESTS + 3, *head):
            upload.sendall(b"{")
        assert_in_service(unit)
        assert small.metric("eigenwatch_samples_total", monitor=unit.name) == 1
        unit.patch(policy={"on_delay": 2})
        unit.backtest(table(Reactor(seed=2).run(1000)))


@pytest.mark.slow
def test_batches(small, unit):
    body = orjson.dumps(ROW)
    with ExitStack() as stack:
        other = stack.enter_context(closing(sqlite3.connect(small.database_url.removeprefix("sqlite:///"))))
        other.execute("BEGIN IMMEDIATE")  # so that none can commit
        head = (small, f"POST {unit.path}/samples", f"Content-Length: {len(body)}\r\n")
        senders = open_many(stack, committer.MOST_WAITING + 3, *head)
        for sender in senders:
            sender.sendall(body)
        assert answered(senders, 3) == [503] * 3
        ok(small.http.get("/healthz"))
        other.rollback()
        assert answered(senders, committer.MOST_WAITING).count(200) == committer.MOST_WAITING
    assert unit.get()["samples"] == 1


def test_bytes_of_uploads(small, unit):
    with ExitStack() as stack:
        uploads = open_many(stack, 3, small, f"POST {unit.path}/samples", f"Content-Length: {MAX_BODY}\r\n")
        for upload in uploads:
            upload.sendall(bytes(MAX_BODY - 1))
        assert answered(uploads, 1) == [503]  # there is room for two
    eventually(lambda: unit.post("samples", orjson.dumps(ROW).ljust(MAX_BODY)).is_success)


def test_an_upload_that_falls_silent_gives_up_its_place(monkeypatch):
    monkeypatch.setattr(admission, "SILENCE", 0.01)
    guarded = admission.Admission(lambda _scope, receive, _send: receive(), most_bytes=100)
    request = {"type": "http", "method": "POST", "path": "/v1/preview", "headers": []}
    with pytest.raises(UnavailableError, match="No more of the body"):
        asyncio.run(asyncio.wait_for(guarded(request, asyncio.Event().wait, None), 30))


@pytest.mark.slow
def test_training_runs_that_hang_stall_nothing_and_may_be_killed(small, unit):
    long = orjson.dumps(table(Reactor(seed=1).run(10_000))).ljust(MAX_BODY // 4)

    def start(body):
        return unit.post("models", body, {"Prefer": "respond-async"}, method="kpca")

    def job(started):
        return small.get(started.headers["location"])

    hanging = []
    for count in range(1, trainer.AT_ONCE + 1):
        hanging.append(start(long))
        for process in (runs := training_runs(small, count)):
            process.suspend()
    assert_in_service(unit)
    waiting = start(orjson.dumps(table(Reactor(seed=1).run(100))).ljust(MAX_BODY // 4))
    assert job(waiting)["stage"] == "waiting"
    assert "Too many training runs" in put_off(start(long))  # by their bytes, though they are few

    for process in runs:
        process.kill()
    eventually(lambda: all(job(started)["state"] != "running" for started in (*hanging, waiting)), 60)
    assert all("lack of memory" in job(started)["error"] for started in hanging)
    assert job(waiting)["result"]["version"] == 2
    assert_in_service(unit)
