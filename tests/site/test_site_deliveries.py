"""The site's way in, as a source sees it: checkpoints, order, locks and faults."""

import queue
import sqlite3
import uuid
from contextlib import closing

import numpy as np
import psycopg
import pytest
import sqlalchemy as sa

from eigenwatch.demo.plant import TAGS
from eigenwatch.domain.table import Table
from eigenwatch.monitoring.ingest import delivery
from eigenwatch.monitoring.ingest.delivery import NO_SAMPLES, SITE, Delivery, Receipt
from eigenwatch.storage.database import CannotStoreError
from eigenwatch.storage.deliveries import SourceCheckpoint
from tests.monitoring.test_deliveries import ROWS, as_table, sender_to


def joined(server, count=2):
    units = [server.trained() for _ in range(count)]
    for unit in units:
        unit.patch(site_tags=f"{unit.name}.{{tag}}")
    return units


def to_site(units, values, start=0, **fields):
    tags = tuple(f"{unit.name}.{tag}" for unit in units for tag in TAGS)
    return Delivery(SITE, Table(tags, np.tile(values, len(units)), as_table(values, start).times), **fields)


def start(sender, delivery):
    answer = queue.SimpleQueue()
    sender.ingest.submit(delivery, answer.put)
    return answer


def test_a_checkpoint_commits_with_all_samples_or_with_none_and_needs_no_takers(service):
    units, source = joined(service), uuid.uuid4().hex

    def cut_off(_db, _cursor, statement, *_):
        if statement.startswith("INSERT INTO source_checkpoints"):
            raise RuntimeError("cut off")

    with sender_to(service) as sender:
        ingest = sender.ingest
        for position, content in [("no rows", NO_SAMPLES), ("no takers", as_table(ROWS))]:
            ingest.deliver(Delivery(SITE, content, checkpoint=SourceCheckpoint(source, position)))
            assert ingest.position(source) == position
        ingest.deliver(to_site(units, ROWS[:2], checkpoint=SourceCheckpoint(source, "2")))
        sa.event.listen(sender.database.engine, "before_cursor_execute", cut_off)
        with pytest.raises(RuntimeError):
            ingest.deliver(to_site(units, ROWS[:2], 2, checkpoint=SourceCheckpoint(source, "4")))
        assert ingest.position(source) == "2"
    assert [unit.get()["samples"] for unit in units] == [2, 2]


def test_another_process_learns_who_joins_and_leaves(service):
    with sender_to(service) as sender:
        stays, leaves, goes = joined(service, 3)
        assert len(sender.ingest.deliver(to_site([stays, leaves, goes], ROWS[:1], -1)).receipts) == 3
        leaves.patch(site_tags=None)
        service.http.delete(goes.path).raise_for_status()
        site = sender.ingest.deliver(to_site([stays, leaves, goes], ROWS))
    assert [receipt.monitor for receipt in site.receipts] == [stays.name]
    assert len(site.untaken) == 2 * len(TAGS)


def test_deliveries_to_the_site_and_to_its_members_keep_their_order(server):
    units = joined(server)
    with sender_to(server) as sender, closing(sqlite3.connect(sender.database.engine.url.database)) as other:
        other.execute("BEGIN IMMEDIATE")
        for second in range(30):
            if second % 5 < 2:
                for unit in units:
                    sender.start(unit, as_table(ROWS[:1], second))
            else:
                start(sender, to_site(units, ROWS[:1], second))
        other.rollback()
    assert [unit.get("scores")["late"] for unit in units] == [[False] * 30] * 2


def test_the_site_waits_for_a_locked_monitor_and_holds_up_no_outsider(start_shared):
    server = start_shared("postgresql")
    units, outsider = joined(server), server.trained()
    with sender_to(server) as patient, sender_to(server, patience=1) as hasty:
        with psycopg.connect(server.database_url) as blocker:
            blocker.execute("SELECT id FROM monitors WHERE name = %s FOR UPDATE", [units[1].name])
            with pytest.raises(CannotStoreError):
                hasty.ingest.deliver(to_site(units, ROWS, 100))
            waiting = start(patient, to_site(units, ROWS))
            assert isinstance(patient.send(outsider, as_table(ROWS)), Receipt)
            assert waiting.empty()
        assert len(waiting.get(timeout=20).receipts) == 2
    assert [unit.get()["samples"] for unit in units] == [len(ROWS)] * 2


def test_a_fault_in_scoring_one_monitor_loses_no_other(server, monkeypatch):
    sound, broken = joined(server)
    broken.patch(policy={"on_delay": 77})
    advance = delivery.advance
    monkeypatch.setattr(
        delivery,
        "advance",
        lambda w, *rest, **more: 1 / 0 if w.policy.on_delay == 77 else advance(w, *rest, **more),
    )
    with sender_to(server) as sender:
        site = sender.ingest.deliver(to_site([sound, broken], ROWS))
    assert list(site.refused) == [broken.name]
    assert [unit.get()["samples"] for unit in (sound, broken)] == [len(ROWS), 0]


def test_the_number_of_statements_does_not_grow_with_the_monitors(server):
    units, counts, statements = joined(server, 6), [], []
    with sender_to(server) as sender:
        sender.ingest.deliver(to_site(units, ROWS[:1]))
        sa.event.listen(
            sender.database.engine, "before_cursor_execute", lambda *call: statements.append(call)
        )
        for some in (units[:2], units):
            timed = to_site(some, ROWS[:1]).content
            sender.ingest.deliver(Delivery(SITE, Table(timed.tags, timed.values), uuid.uuid4().hex))
            counts.append(len(statements))
    assert counts[1] == 2 * counts[0]
