"""Long and large runs: ten million samples, the largest tables promised, and a site of 10,000 monitors."""

import argparse
import asyncio
import time
from contextlib import closing
from statistics import median

import psutil
import uvloop

from benchmarks.speed import servers
from benchmarks.speed.driver import Connection, Stream
from benchmarks.speed.plant import Batches, readings, table_body
from benchmarks.speed.site import set_apart
from benchmarks.speed.timing import heading, once, row, seconds, show
from eigenwatch.domain import clock
from eigenwatch.monitoring.store import Store
from eigenwatch.monitoring.training import models
from eigenwatch.monitoring.training.learning import Import
from eigenwatch.storage import chunks, monitors
from eigenwatch.storage.database import Database
from tests.harness import eventually, ok

TAGS = 52
BATCH, SINGLES = 1000, 1000  # a round is 499 batches and then as many single rows as make one more
ROUND = 499 * BATCH + SINGLES


def memory(server):
    return psutil.Process(server.process.pid).memory_info().rss


def processor_time(server):
    return sum(psutil.Process(server.process.pid).cpu_times()[:2])


def megabytes(size):
    return f"{size / 1e6:,.0f} MB"


def ask(server, query):
    with closing(Database(server.database_url)) as database, database.read() as db:
        return db.exec_driver_sql(query).scalar()


def stored_rows(server):
    with closing(Database(server.database_url)) as database, database.read() as db:
        each = (chunks.extents(db, monitor.id, clock.BEGINNING, clock.END) for monitor in monitors.page(db))
        return sum(extents.rows.sum() for extents in each)


def disk(server):
    if server.database_url.startswith("sqlite"):
        return ask(server, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    sizes = "SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables"
    return ask(server, f"{sizes} WHERE schemaname = current_schema()")


def time_of(server, path, **query):
    return seconds(lambda: server.http.get(path, params=query).raise_for_status(), at_least=0.1, runs=5)


def stream(server, options):
    """One monitor, with delays so short that normal data raise alarms by the thousand."""
    [unit] = servers.monitors(server, servers.model_file(server, "pca", readings(5000, TAGS)), 1)
    unit.patch(policy={"on_delay": 1, "off_delay": 200})
    batches, singles = Batches("arrow", BATCH, TAGS), Batches("records", 1, TAGS)

    async def send(first, last):
        connection, times = await Connection.open(server.port), {batches: [], singles: []}
        while first < last:
            kind = batches if first % ROUND < ROUND - SINGLES else singles
            body, began = kind.body(first), time.perf_counter()
            await connection.post(f"{unit.path}/samples", kind.content_type, body)
            times[kind].append(time.perf_counter() - began)
            first += kind.rows
        connection.close()
        return map(median, times.values())

    heading(
        "samples",
        "memory",
        "processor",
        "1,000 rows",
        "one row",
        "chart of all",
        "page of values",
        "100 alarms",
    )
    step = max(1, options.samples // ROUND // 10) * ROUND
    sizes = []
    for sent in range(step, options.samples + 1, step):
        before = processor_time(server)
        latencies = uvloop.run(send(sent - step, sent))
        spent = processor_time(server) - before  # unlike latency, the same on a busy machine
        queries = [
            time_of(server, f"{unit.path}/scores", points=2000),
            time_of(server, f"{unit.path}/samples", limit=1000),
            time_of(server, "/v1/alarms", monitor=unit.name),
        ]
        sizes.append(memory(server))
        row(f"{sent:,}", megabytes(sizes[-1]), *map(show, [spent, *latencies, *queries]))

    assert unit.get()["samples"] == stored_rows(server) == sent
    eventually(lambda: ask(server, "SELECT count(*) FROM chunks WHERE peaks IS NULL") < chunks.MERGE_AT)
    assert sizes[-1] < 1.25 * max(sizes[:2]), "memory grows with the history"
    alarms = ask(server, "SELECT count(*) FROM alarms")
    print(f"\n{alarms:,} alarms; {disk(server) / sent:.0f} bytes on disk for each sample of {TAGS} tags.")


def large(server, _):
    heading("table", "as CSV", "training", "scoring and storing")
    for rows, tags in ((1_000_000, 50), (5000, 2000)):
        row(
            f"{rows:,} × {tags:,}",
            *_train_and_send(server.unit(), table_body("csv", readings(rows, tags)), rows),
        )


def _train_and_send(unit, body, rows):
    unit.server.http.timeout = 1800
    times = once(lambda: unit.train(body, method="pca")), once(lambda: unit.send(body))
    assert unit.get()["samples"] == rows
    return megabytes(len(body)), *map(show, times)


def site(server, options):
    """Every monitor has a model of its own in memory, and gets single rows, 100 monitors at a time."""
    trained = Import(servers.model_file(server, options.method, readings(5000, TAGS)))(print)
    names, singles = [f"site-{number}" for number in range(options.monitors)], Batches("records", 1, TAGS)
    memory_before, disk_before = memory(server), disk(server)
    with closing(Database(server.database_url)) as database:  # over HTTP, each import would start a process
        for name in names:
            own = trained._replace(file=set_apart(trained.file, name))
            models.add_model(Store(database), name, own, activate=True, actor="soak")
    disk_of_models = disk(server)
    streams = [Stream(f"/v1/monitors/{name}/samples", singles) for name in names]

    async def collect(own):
        connection = await Connection.open(server.port)
        for each in own:
            await each.send(connection)
        connection.close()

    async def one_sample_each():
        await asyncio.gather(*(collect(streams[first::100]) for first in range(100)))

    def processor_for(work):
        before = processor_time(server)
        work()
        return processor_time(server) - before

    cold, *warm = (processor_for(lambda: uvloop.run(one_sample_each())) / len(names) for _ in range(4))
    assert stored_rows(server) == 4 * len(names)
    heading(f"{len(names):,} monitors of {TAGS} tags, `{options.method}`", "cost")
    row("memory with none", megabytes(memory_before))
    row("memory for each", f"{(memory(server) - memory_before) / len(names) / 1e3:.0f} kB")
    row("disk for each model", f"{(disk_of_models - disk_before) / len(names) / 1e3:.0f} kB")
    row("disk for a row not yet merged", f"{(disk(server) - disk_of_models) / len(names) / 4e3:.1f} kB")
    row("processor for a monitor's first row after a start", show(cold))
    row("processor for each later one-row post", show(median(warm)))
    row("processor when idle", f"{processor_for(lambda: time.sleep(5)) / 5:.0%}")
    row("processor for a scrape", show(processor_for(lambda: server.http.get("/metrics").raise_for_status())))
    row(
        "processor for a page of 1,000 monitors",
        show(processor_for(lambda: ok(server.http.get("/v1/monitors")))),
    )
    row("memory in the end", megabytes(memory(server)))


PARTS = {part.__name__: part for part in (stream, large, site)}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--samples", type=int, default=10_000_000, help=f"at least {ROUND}")
    parser.add_argument("--monitors", type=int, default=10_000)
    parser.add_argument("--method", default="pca", help="of the site's models")
    options = parser.parse_args()
    for name in [options.only] if options.only else PARTS:
        with servers.eigenwatch(options.database) as server:
            PARTS[name](server, options)


if __name__ == "__main__":
    main()
