"""What is read from PostgreSQL and MariaDB, and how a source is declared."""

import math
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import numpy as np
import pytest

from eigenwatch.configuration import load_configuration
from eigenwatch.connectors.sql import reader
from eigenwatch.connectors.sql.source import SqlSource
from eigenwatch.domain import clock
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.sources.ledger import Ledger
from tests.harness import START
from tests.sources.historian import URLS, at, declare, historian

ZERO = clock.from_datetime(START)
DAY = Span(ZERO, ZERO + clock.DAY)
QUERY = "SELECT * FROM t WHERE time BETWEEN :start AND :end"

each_database = pytest.mark.parametrize("kind", URLS)


def sql(source, query=None, **keys):
    return SqlSource(type="sql", url=source.url, query=query or source.query(), **keys)


def rows_of(pieces, zero=ZERO):
    """As (second, value, value…), with None for what is missing."""
    return [
        ((moment - zero) / clock.SECOND, *(None if math.isnan(value) else value for value in values))
        for table in (piece.table for piece in pieces)
        for moment, values in zip(table.times.tolist(), table.values.tolist(), strict=True)
    ]


class Polls:
    """A link that keeps what is delivered, and runs one step between two polls."""

    new_tags, checkpoint = (), ZERO - 1

    def __init__(self, tags, steps=()):
        self.tags, self.pieces, self.over, steps = tags, [], threading.Event(), iter(steps)
        self.over.wait = lambda _: next(steps, self.over.set)()
        self.units = {}

    def ledger(self):
        ledger = Ledger(self.checkpoint)
        ledger.ask_for(self.tags)
        return ledger

    def connected(self):
        pass

    def report_silences(self, _):
        pass

    def deliver(self, piece):
        self.pieces.append(piece)
        self.checkpoint = max(self.checkpoint, piece.span.end)


@each_database
def test_a_wide_result_with_decimals_texts_and_qualities(kind):
    columns = "Flow DECIMAL(9, 3), flow_quality VARCHAR(9), pump VARCHAR(9), running BOOLEAN, quality INTEGER"
    with historian(kind, columns) as source:
        source.write(
            [
                (at(0), Decimal("1.125"), "Good", "ON", True, 192),
                (at(1), 2, "Bad", "off", False, 216),
                (at(2), None, None, "I/O Error", None, 192),
                (at(3), 4, "Good", "1", True, 0),
            ]
        )
        found = rows_of(sql(source, good_quality=192).history(("Flow", "pump", "running"), DAY))
        assert found == [(0, 1.125, 1, 1), (1, None, 0, 0), (2, None, None, None), (3, None, None, None)]
        with pytest.raises(InvalidError, match="Set `good_quality`"):
            list(sql(source).history(None, DAY))
        with pytest.raises(InvalidError, match="It needs `time`"):
            list(sql(source, source.query("time AS stamp, flow")).history(None, DAY))


@each_database
def test_late_rows_and_rows_that_share_the_time_of_a_polls_edge_are_delivered(kind):
    with historian(kind, "a INTEGER") as source:
        source.write([(at(0), 0), (at(20), 1)])

        def steps():
            yield lambda: source.write([(at(20), 2), (at(30), 3), (at(5), 4)])
            deadline = time.monotonic() + 30
            while len(link.pieces) < 3 and time.monotonic() < deadline:
                yield lambda: None

        link = Polls(("a",), steps())
        sql(source, poll_seconds=0.05).pull(link)
    assert [sorted(rows_of([piece])) for piece in link.pieces] == [
        [(0, 0), (20, 1)],
        [(30, 3)],
        [(0, 0), (5, 4), (20, 1), (20, 2)],
    ]


def test_the_newest_time_waits_a_poll_for_its_other_readings():
    edge = clock.now() // clock.SECOND - 10
    with historian("postgresql", "tag TEXT, value REAL", time="BIGINT") as source:
        source.write([(edge, "a", 1)])
        link = Polls(("a", "b"), [lambda: source.write([(edge, "b", 2), (edge, "c", 3)]), lambda: None])
        link.checkpoint = (edge - 1) * clock.SECOND
        listing = sql(source, source.query(order="AND tag IN :tags"), time_unit="s")
        listing.pull(link)
        listing.pull(Polls(()))  # before any monitor has joined
    assert [(piece.span.end - edge * clock.SECOND, sorted(piece.values)) for piece in link.pieces] == [
        (-1, []),
        (0, [1, 2]),
    ]


@pytest.mark.parametrize("hold_until_now", [False, True])
def test_a_database_that_answers_is_no_sign_of_life_unless_it_is_declared_one(hold_until_now):
    with historian("postgresql", "tag TEXT, value REAL") as source:
        source.write([(at(10), "a", 1)])
        link, began = Polls(("a",)), clock.now()
        sql(source, hold_until_now=hold_until_now, delay_seconds=0).pull(link)
    assert (link.checkpoint >= began) == hold_until_now


@each_database
def test_a_backlog_comes_in_bounded_pieces(kind, monkeypatch):
    monkeypatch.setattr(reader, "MOST_ROWS", 50)
    seconds = [*range(300), *range(80_000, 80_100)]
    with historian(kind, "a INTEGER") as source:
        source.write([(at(second), second) for second in seconds])
        pieces = list(sql(source).history(None, DAY))
    assert rows_of(pieces) == [(second, second) for second in seconds]
    assert max(len(piece.table) for piece in pieces) <= 50


@pytest.mark.parametrize(("kind", "order"), list(zip(URLS, ("a", "time, a"), strict=True)))
def test_local_times_through_the_hour_that_autumn_repeats(kind, order):
    """Berlin's clocks went back from 03:00 to 02:00 at 01:00 UTC."""
    first = datetime(2023, 10, 28, 23, tzinfo=UTC)
    local = [
        first.replace(tzinfo=None) + timedelta(minutes=m + (120 if m < 120 else 60))
        for m in range(0, 240, 15)
    ]
    zero = clock.from_datetime(first)
    with historian(kind, "a INTEGER") as source:
        source.write([(moment, nth) for nth, moment in enumerate(local)])
        berlin = sql(source, source.query(order=f"ORDER BY {order}"), timezone="Europe/Berlin")
        found = rows_of(berlin.history(None, Span(zero, zero + clock.DAY)), zero)
    assert found == [(900 * nth, nth) for nth in range(16)]


@pytest.mark.parametrize(
    ("column", "written", "keys"),
    [
        ("TIMESTAMPTZ", START, {}),
        ("TIMESTAMPTZ", START, {"timezone": "Asia/Tokyo"}),
        ("BIGINT", 1_709_251_200_000, {"time_unit": "ms"}),
    ],
)
def test_times_that_need_no_zone(column, written, keys):
    with historian("postgresql", "a REAL", time=column) as source:
        source.write([(written, np.inf)])
        assert rows_of(sql(source, **keys).history(None, Span(ZERO, ZERO))) == [(0, None)]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"type": "kafka"}, "at sources.pi, write a table whose `type` is one of"),
        ({"url": "hunter2"}, "at sources.pi.url, write a SQLAlchemy URL"),
        ({"url": "mysql://me:hunter2@x@db/plant"}, "write an @ in the password as %40"),
        ({"url": "mssql+pyodbc://me:hunter2@db/plant"}, "Install pyodbc"),
        ({"url": "mariadb://me:hunter2@db/plant"}, "Install Eigenwatch with its `mysql` extra"),
        ({"type": "opcua"}, "Install Eigenwatch with its `opcua` extra"),
        ({"query": "SELECT * FROM t"}, "must have the parameters :start and :end"),
        ({"timezone": "Mars"}, "unknown time zone"),
        ({"poll_seconds": 0}, "at sources.pi.poll_seconds"),
        ({"pol_seconds": 1}, "there is no such key"),
    ],
)
def test_a_source_that_cannot_work_is_refused_at_the_start(keys, cause, tmp_path, monkeypatch):
    for library in ("asyncua", "pyodbc", *(["pymysql"] if "`mysql`" in cause else [])):
        monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InvalidError) as refused:
        load_configuration(
            declare(tmp_path / "e.toml", pi={"url": URLS["postgresql"], "query": QUERY} | keys)
        )
    assert cause in str(refused.value)
    assert "hunter2" not in str(refused.value)
