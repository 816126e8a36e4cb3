"""One way in: bytes or a table, in order for each monitor, and no monitor in another's way."""

import gc
import queue
import sqlite3
import threading
import time
import weakref
from contextlib import closing, contextmanager, suppress

import numpy as np
import orjson
import psycopg
import pytest
import sqlalchemy as sa

from eigenwatch.demo.plant import TAGS
from eigenwatch.domain import clock
from eigenwatch.domain.errors import ClockError, EigenwatchError, NotFoundError
from eigenwatch.domain.table import Table
from eigenwatch.monitoring.ingest.committer import Ingest
from eigenwatch.monitoring.ingest.delivery import BULK_CELLS, SITE, Delivery, Receipt
from eigenwatch.monitoring.ingest.drafting import SHARED_CELLS
from eigenwatch.monitoring.sources.upload import Upload
from eigenwatch.monitoring.store import Store
from eigenwatch.storage.database import CannotStoreError, Database
from eigenwatch.storage.deliveries import SourceCheckpoint
from tests.harness import START, eventually, table, timeline

ROWS = timeline("....xxxxxx....")


class Sender:
    """A connector's view: a second worker on the server's database."""

    def __init__(self, database):
        self.database, self.ingest = database, Ingest(Store(database), 0)

    def start(self, unit, content, **fields):
        answer = queue.SimpleQueue()
        self.ingest.submit(Delivery(unit.name, content, **fields), answer.put)
        return answer

    def send(self, unit, content, **fields):
        return self.start(unit, content, **fields).get(timeout=20)


@contextmanager
def sender_to(server, patience=30):
    with closing(Database(server.database_url, patience)) as database:
        sender = Sender(database)
        with closing(sender.ingest):
            yield sender


def as_table(values, start=0):
    seconds = int(START.timestamp()) + start + np.arange(len(values))
    return Table(tuple(TAGS), values, seconds * 10**6)


def test_a_table_is_stored_and_judged_like_the_bytes_that_it_would_be_read_from(server):
    posted, delivered = server.trained(), server.trained()
    posted.send(table(ROWS))
    with sender_to(server) as sender:
        receipt = sender.send(delivered, as_table(ROWS))
    assert len(receipt.alarms) == 1
    assert delivered.get("samples")["rows"] == ROWS.tolist()
    assert delivered.get("scores")["statistics"] == posted.get("scores")["statistics"]


def test_a_checkpoint_commits_with_its_samples_or_not_at_all(service):
    unit = service.trained()

    def send(position, start):
        return sender.send(unit, as_table(ROWS[:2], start), checkpoint=SourceCheckpoint("log", position))

    def cut_off(_db, _cursor, statement, *_):
        if statement.startswith("UPDATE monitors"):
            raise RuntimeError("cut off")

    with sender_to(service) as sender:
        assert sender.ingest.position("log") is None
        send("2", 0), send("4", 2)
        assert isinstance(send("refused", 10**10), ClockError)
        sa.event.listen(sender.database.engine, "before_cursor_execute", cut_off)
        assert isinstance(send("rolled back", 4), RuntimeError)
        assert (sender.ingest.position("log"), sender.ingest.position("other")) == ("4", None)
    assert unit.get()["samples"] == 4


def test_what_waits_shares_commits_keeps_its_order_and_fails_alone(server):
    units, commits = [server.trained(), server.trained()], []
    with sender_to(server) as sender, closing(sqlite3.connect(sender.database.engine.url.database)) as other:
        sa.event.listen(sender.database.engine, "commit", commits.append)
        other.execute("BEGIN IMMEDIATE")
        answers = [sender.start(unit, as_table(ROWS[[n % 4]], n)) for n in range(40) for unit in units]
        lost = sender.start(server.unit(), as_table(ROWS))
        other.rollback()
    assert isinstance(lost.get(), NotFoundError)
    assert [answer.get().counts["accepted"] for answer in answers] == [1] * 80  # none is late
    assert len(commits) < 60


def test_large_deliveries_that_wait_together_are_scored_as_if_each_had_come_alone(server):
    values = np.tile(ROWS, (400, 1))
    alone, *together = (server.trained() for _ in range(5))
    with sender_to(server) as sender:
        for unit in (alone, *together):  # so that this worker knows them
            sender.send(unit, as_table(ROWS, -len(ROWS)))
        expected = sender.send(alone, as_table(values))
        receipts = [
            answer.get(timeout=20) for answer in [sender.start(u, as_table(values)) for u in together]
        ]
    assert SHARED_CELLS < values.size < BULK_CELLS
    for receipt in receipts:
        np.testing.assert_array_equal(receipt.answer.scores, expected.answer.scores)
        assert [alarm.raised_at for alarm in receipt.alarms] == [alarm.raised_at for alarm in expected.alarms]


def test_a_monitor_that_another_worker_has_moved_on_is_scored_from_where_it_now_is(server):
    shared, alone = server.trained(), server.trained()
    with sender_to(server) as sender:
        for second, row in enumerate(ROWS):
            if second % 2:
                shared.send(table(row[None], second))
            else:
                sender.send(shared, as_table(row[None], second))
    alone.send(table(ROWS))
    assert shared.get("scores")["in_alarm"] == alone.get("scores")["in_alarm"]
    assert (shared.get()["samples"], len(shared.alarms())) == (len(ROWS), 1)


@pytest.mark.parametrize("fault", ["future", "tags", "no monitor", "site", "site unread"])
def test_a_refused_delivery_leaves_memory_without_a_garbage_collection(server, fault):
    unit = server.trained()
    unit.patch(site_tags={tag: f"{unit.name}.{tag}" for tag in TAGS})
    to = SITE if fault.startswith("site") else "nobody" if fault == "no monitor" else unit.name
    tags = tuple(f"{unit.name}.{tag}" for tag in TAGS) if fault in ("tags", "site") else tuple(TAGS)
    content = Table(tags, ROWS.copy(), as_table(ROWS, 10**10).times)
    if fault == "site unread":
        content = Stalling(b"{", "application/json")
        content.begun, content.go_on = threading.Semaphore(0), threading.Semaphore(100)
    held = weakref.ref(content.begun if fault == "site unread" else content.values)
    gc.disable()
    try:
        with sender_to(server) as sender:
            with suppress(EigenwatchError):
                sender.ingest.deliver(Delivery(to, content))
            assert unit.get()["samples"] == 0
            del content
            eventually(lambda: held() is None, 5)
    finally:
        gc.enable()
        unit.patch(site_tags=None)


def test_the_wait_for_the_lock_does_not_count_as_silence_of_the_feed(server):
    unit = server.trained(policy={"feed_timeout": 100})
    with sender_to(server) as sender, closing(sqlite3.connect(sender.database.engine.url.database)) as other:
        for _ in range(2):
            sender.send(unit, Table(tuple(TAGS), ROWS[:1]))
        other.execute("BEGIN IMMEDIATE")
        answer = sender.start(unit, Table(tuple(TAGS), ROWS[:1]))
        time.sleep(1.3)
        freed = clock.now()
        other.rollback()
        assert isinstance(answer.get(timeout=20), Receipt)
        (due,) = other.execute("SELECT feed_due FROM monitors WHERE name = ?", [unit.name]).fetchone()
    assert due >= freed + 100 * clock.SECOND


def test_the_waiting_rows_of_a_slow_model_share_commits(server):
    single, whole, commits = server.trained(method="kpca"), server.trained(method="kpca"), []
    values = timeline("." * 40 + "xxxxxx" + "." * 54)
    with sender_to(server) as sender:
        sa.event.listen(sender.database.engine, "commit", commits.append)
        answers = [sender.start(single, as_table(row[None], at)) for at, row in enumerate(values)]
        assert [answer.get(timeout=20).counts["accepted"] for answer in answers] == [1] * len(values)
    whole.send(table(values))
    assert single.get("scores")["in_alarm"] == whole.get("scores")["in_alarm"]
    assert len(single.alarms()) == len(whole.alarms()) > 0
    assert len(commits) < len(values)


def test_a_locked_monitor_holds_up_no_other_and_loses_nothing(start_shared):
    server = start_shared("postgresql")
    locked, free = server.trained(), server.trained()
    with sender_to(server) as patient, sender_to(server, patience=1) as hasty:
        with psycopg.connect(server.database_url) as blocker:
            blocker.execute("SELECT id FROM monitors WHERE name = %s FOR UPDATE", [locked.name])
            waiting = [patient.start(locked, as_table(ROWS[[n]], n)) for n in range(3)]
            assert isinstance(patient.send(free, as_table(ROWS)), Receipt)
            assert isinstance(hasty.send(locked, as_table(ROWS, 100)), CannotStoreError)
            assert all(answer.empty() for answer in waiting)
        assert [answer.get(timeout=20).counts["accepted"] for answer in waiting] == [1, 1, 1]
    assert locked.get()["samples"] == 3


class Stalling(Upload):
    """A body whose reading takes as long as the test likes."""

    def read(self, *arguments, **options):
        self.begun.release()
        assert self.go_on.acquire(timeout=30)
        return super().read(*arguments, **options)


def stalling(start):
    upload = Stalling(orjson.dumps(table(ROWS, start)).ljust(2**21), "application/json")
    upload.begun, upload.go_on = threading.Semaphore(0), threading.Semaphore(0)
    return upload


def test_a_slow_monitor_holds_up_no_other_and_is_not_overtaken(service):
    slow, other, upload = service.trained(), service.trained(), stalling(0)
    with sender_to(service) as sender:
        first, second = sender.start(slow, upload), sender.start(slow, as_table(ROWS, len(ROWS)))
        assert upload.begun.acquire(timeout=20)
        assert isinstance(sender.send(other, as_table(ROWS)), Receipt)
        assert second.empty()
        upload.go_on.release()
    assert [answer.get().counts["accepted"] for answer in (first, second)] == [len(ROWS)] * 2


def test_a_bulk_load_ends_though_another_worker_keeps_changing_its_monitor(server):
    unit, upload = server.trained(), stalling(100)
    with sender_to(server) as sender:
        answer = sender.start(unit, upload)
        for second in range(2):
            assert upload.begun.acquire(timeout=20)
            unit.send(table(ROWS[:1], second))
            upload.go_on.release()
        upload.go_on.release()
    assert answer.get().counts["accepted"] == len(ROWS)
    assert unit.get()["samples"] == len(ROWS) + 2
