"""The fleet report of a large site, and what it does to scoring meanwhile."""

import argparse
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from statistics import median

import sqlalchemy as sa

from benchmarks.soak import processor_time
from benchmarks.speed import servers
from benchmarks.speed.plant import Batches, readings
from benchmarks.speed.timing import heading, once, row, seconds, show
from eigenwatch.domain import clock
from eigenwatch.storage import schema
from eigenwatch.storage.database import Database

MONITORS, ALARMS, EVENTS, CHUNKS = 1000, 1_000_000, 2_000_000, 500_000
YEAR = 365 * clock.DAY


def copy_first(db, table, copies, changes):
    """Add copies of the table's first row; `changes` makes a copy's own columns from its number, from 1."""
    numbers = sa.select(sa.literal(1, sa.BigInteger).label("n")).cte("numbers", recursive=True, nesting=True)
    numbers = numbers.union_all(sa.select(numbers.c.n + 1).where(numbers.c.n < copies))
    first = sa.select(table).order_by(*table.primary_key).limit(1).subquery()
    columns = {**first.c, **changes(numbers.c.n)}
    for index in table.indexes:  # quicker to build than to keep up
        index.drop(db)
    rows = sa.select(*columns.values()).join_from(numbers, first, sa.true())
    db.execute(table.insert().from_select(list(columns), rows))
    for index in table.indexes:
        index.create(db)


def fill(server):
    """A year up to now of a fleet whose rows are copies of real ones. Return the one real monitor."""
    (unit,) = servers.monitors(server, servers.model_file(server, "pca", readings(2000, 52)), 1)
    unit.patch(policy={"on_delay": 1, "off_delay": 1})
    unit.post("samples", Batches("arrow", 1000).body(0)).raise_for_status()
    unit.patch(policy={"on_delay": 5})
    server.stop()
    start, offset = clock.now() - YEAR, 10_000  # of the copies' ids

    def text(prefix, number):
        return prefix + sa.cast(number, sa.Text)

    def in_turn(n, copies, lasting):
        """The row's own columns, and when it begins and ends."""
        begins = start + n * sa.literal(YEAR // copies, sa.BigInteger)
        return {"id": offset + n, "monitor_id": offset + 1 + n % MONITORS}, begins, begins + lasting

    def monitor(n):
        return {"id": offset + n, "name": text("pump-", n), "created_at": sa.literal(start, sa.BigInteger)}

    def alarm(n):
        own, raised, cleared = in_turn(n, ALARMS, 10 * clock.MINUTE)
        turn, tag = n // MONITORS % 20, text("TI-", n // MONITORS % 13)
        kind = sa.case({0: "feed", 1: "drift", 2: "sensor"}, value=turn, else_="process")
        return own | {
            **dict.fromkeys(["started_at", "raised_at", "announced_at"], raised),
            "cleared_at": cleared,
            "duration_digits": sa.literal(9),
            "state": sa.literal("cleared"),
            "kind": kind,
            "subject": sa.case((turn == 1, tag), else_=""),
            "top_tag": sa.case((turn > 0, tag)),
            "acknowledged": sa.true(),
            "acknowledged_at": raised + n % 997 * clock.SECOND,
        }

    def chunk(n):
        own, first, last = in_turn(n, CHUNKS, sa.literal(YEAR // CHUNKS * MONITORS, sa.BigInteger))
        empty = dict.fromkeys(["peaks", "scores", "readings"], sa.literal(b""))
        return own | empty | {"first_at": first, "last_at": last}

    with closing(Database(server.database_url, patience=600)) as database, database.write() as db:
        copy_first(db, schema.monitors, MONITORS, monitor)
        copy_first(db, schema.models, MONITORS, lambda n: {"monitor_id": offset + n})
        copy_first(db, schema.alarms, ALARMS, alarm)
        copy_first(db, schema.chunks, CHUNKS, chunk)
        raised = {"type": sa.literal("raised"), "detail": sa.literal({"message": 150 * "x"}, sa.JSON)}
        copy_first(db, schema.events, EVENTS, lambda n: {"id": offset + n} | raised)
        db.execute(schema.counters.update().filter_by(name="events").values(value=offset + EVENTS))
        if not database.is_sqlite:
            db.execute(sa.text("ANALYZE alarms, chunks, events, monitors"))
    server.launch().wait()
    return unit


def measure(server, unit):
    batches, firsts = Batches("arrow", 1), count(unit.get()["samples"])

    def score():
        unit.post("samples", batches.body(next(firsts))).raise_for_status()

    heading("period", "alarms", "time", "the service's processor", "a sample meanwhile: median", "slowest")
    row("no report", "", "", "", show(seconds(score)), show(max(once(score) for _ in range(100))))
    for name, days in {"a week": 7, "a month": 30, "the year": 366}.items():
        query = {"from": clock.rfc3339(clock.now() - days * clock.DAY)}
        before = processor_time(server)
        alone = once(lambda query=query: server.get("/v1/report", **query))
        used = processor_time(server) - before
        with ThreadPoolExecutor(1) as reader:
            report, waits = reader.submit(server.get, "/v1/report", **query), []
            while not report.done():
                waits.append(once(score))
        alarms = report.result()["fleet"]["alarms"]
        row(name, f"{alarms:,}", show(alone), show(used), show(median(waits)), show(max(waits)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    with servers.eigenwatch(parser.parse_args().database) as server:
        measure(server, fill(server))


if __name__ == "__main__":
    main()
