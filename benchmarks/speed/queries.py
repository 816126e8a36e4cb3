"""Reading a large database, and how long things take to start."""

import argparse
import subprocess
import sys
from contextlib import closing

import sqlalchemy as sa

from benchmarks.speed import servers
from benchmarks.speed.plant import EPOCH, Batches, readings, tag_names
from benchmarks.speed.timing import heading, processor_time, row, show
from eigenwatch.client import Client
from eigenwatch.storage import chunks, schema
from eigenwatch.storage.database import Database

MONTH = 30 * 86_400
YEAR = 365 * 1440  # rows, at one a minute
ALARMS = 1_000_000


def multiply(database, table, count, **changes):
    """Double a table's rows until there are `count`; `changes` make a copy's columns from the offset."""
    with database.write() as db:
        while (rows := db.scalar(sa.select(sa.func.max(table.c.id)))) < count:
            changed = {"id": table.c.id + rows} | {name: change(rows) for name, change in changes.items()}
            copies = sa.select(*(changed.get(column.name, column) for column in table.c))
            db.execute(table.insert().from_select(table.c.keys(), copies.where(table.c.id <= count - rows)))


def fill(server):
    """A month of one-second samples, and a million alarms and events that are copies of real ones."""
    month, noisy = servers.monitors(server, servers.model_file(server, "auto", readings(5000, 52)), 2)
    batches = Batches("arrow", chunks.MERGE_AT)  # the chunks that single samples are merged into
    for first in range(0, MONTH, batches.rows):
        month.post("samples", batches.body(first)).raise_for_status()
    noisy.patch(policy={"on_delay": 1, "off_delay": 1})
    noisy.post("samples", Batches("arrow", 20_000).body(0)).raise_for_status()
    noisy.post("reset")
    with closing(Database(server.database_url)) as database:
        multiply(
            database,
            schema.alarms,
            ALARMS,
            raised_at=lambda offset: schema.alarms.c.raised_at + offset,
            announced_at=lambda _: sa.literal(0),
        )
        multiply(database, schema.events, 2 * ALARMS)
        with database.write() as db:
            db.execute(schema.counters.update().filter_by(name="events").values(value=2 * ALARMS))
    return month, noisy


def usual_cost(work, runs=10):
    """The first call fills the caches, and is not counted."""
    work()
    return processor_time(lambda: [work() for _ in range(runs)]) / runs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    with servers.eigenwatch(parser.parse_args().database) as server:
        month, noisy = fill(server)
        queries = {
            "chart of a month of one-second scores, 2,000 points": f"{month.path}/scores?points=2000",
            "chart of a day of it": f"{month.path}/scores?points=2000&from=2020-01-10&to=2020-01-11",
            "a tag's trend over the month": f"{month.path}/trend?tag={tag_names(1)[0]}",
            "newest 100 of a million alarms": "/v1/alarms",
            "one monitor's": f"/v1/alarms?monitor={noisy.name}",
            "the active ones": "/v1/alarms?state=active",
            "the operator's list": "/v1/alarms?attention=true",
            "a filter that matches none": f"/v1/alarms?kind=feed&acknowledged=false&monitor={noisy.name}",
            "the labelled ones": "/v1/alarms?labelled=true",
            "1,000 of two million events": f"/v1/events?after={ALARMS}",
            "the monitors": "/v1/monitors",
            "a scrape": "/metrics",
        }
        heading("request", "processor time")
        for name, url in queries.items():
            row(name, show(usual_cost(lambda url=url: server.http.get(url).raise_for_status())))
        with Client(server.url) as client:
            client.history(month.name, end=str(EPOCH))  # loads pandas
            cost = processor_time(lambda: client.history(month.name, end=str(EPOCH + YEAR - 1)))
        row(f"the client's `history` of {YEAR:,} rows", show(cost))
        server.stop()
        row("from `eigenwatch serve` to ready", show(processor_time(lambda: server.launch().wait())))
    help_command = [sys.executable, "-m", "eigenwatch", "--help"]
    row(
        "`eigenwatch --help`",
        show(usual_cost(lambda: subprocess.run(help_command, check=True, capture_output=True))),
    )


if __name__ == "__main__":
    main()
