"""The site feed: one request with a row for each of many monitors, against MLServer or once a second."""

import argparse
import io
import time
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import orjson
import psutil
import sqlalchemy as sa

from benchmarks.speed import servers
from benchmarks.speed.driver import Stream
from benchmarks.speed.plant import EPOCH, Batches, table_body, tag_names
from benchmarks.speed.records import read_record
from benchmarks.speed.throughput import CONNECTIONS, Contender
from benchmarks.speed.timing import heading, once, row, show
from eigenwatch.storage import schema
from eigenwatch.storage.database import Database
from tests.harness import ok

KINDS = 3  # of unit; each has other tags of the plant, or another order, and so another model


def set_apart(file, mark):
    """Copies of one file share a model in memory, which units that were trained one by one do not."""
    with zipfile.ZipFile(marked := io.BytesIO(file), "a") as archive:
        archive.comment = str(mark).encode()
    return marked.getvalue()


class Site:
    """A fleet, and the bodies of its one collector. Each unit is at its own place in the plant's record."""

    content_type, path = "application/json", "/v1/samples"

    def __init__(self, server, record, tags):
        self.server, self.rows, self._names, self._tags = server, 0, b"", tag_names(tags)
        columns = [(np.arange(tags) + 16 * kind) % record.normal.shape[1] for kind in range(KINDS)]
        self._live = np.stack([record.live[:, own] for own in columns])
        self._templates = [server.unit(f"kind-{kind}") for kind in range(KINDS)]
        for template, own in zip(self._templates, columns, strict=True):
            template.train(table_body("arrow", record.normal[:, own], first=-len(record.normal)))
        self.second = 0

    def grow_to(self, count):
        """Returns the seconds that it took to make the monitors."""
        new, began = range(self.rows, count), time.perf_counter()
        for kind, template in enumerate(self._templates):
            ok(template.post("fleet", unit=[f"U{number}" for number in new if number % KINDS == kind]), 201)
        making = time.perf_counter() - began
        self.server.stop()
        self._set_files_apart()
        self.server.launch().wait()
        self.rows = count
        self._names = orjson.dumps([f"U{number}.{tag}" for number in range(count) for tag in self._tags])
        return making

    def _set_files_apart(self):
        models = schema.models
        with closing(Database(self.server.database_url)) as database:
            with database.read() as db:
                ids = db.scalars(sa.select(models.c.monitor_id)).all()
            for start in range(0, len(ids), 100):
                with database.write() as db:
                    for id in ids[start : start + 100]:
                        file = set_apart(db.scalar(sa.select(models.c.file).filter_by(monitor_id=id)), id)
                        db.execute(models.update().filter_by(monitor_id=id).values(file=file))

    def body(self, _sent=None):
        self.second += 1
        units = np.arange(self.rows)
        values = self._live[units % KINDS, (units * 37 + self.second) % self._live.shape[1]]
        numbers = orjson.dumps(values.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)
        stamp = f"{EPOCH + self.second}Z".encode()
        return b'{"tags":%s,"timestamps":["%s"],"rows":[%s]}' % (self._names, stamp, numbers)

    def send(self):
        """Returns when the reply was in."""
        reply = self.server.http.post(self.path, content=self.body(), timeout=300)
        answered = time.perf_counter()
        self.check(reply.raise_for_status().content)
        return answered

    def check(self, reply):
        assert (
            sum(each["counts"]["accepted"] for each in orjson.loads(reply)["monitors"].values()) == self.rows
        )

    def check_stored(self):
        """The first unit has had every request."""
        assert len(self.server.unit("U0").get("scores", limit=1_000_000)["timestamps"]) == self.second


def race(site, record, options):
    """One collector, which waits for each reply, against MLServer's single rows on several connections."""
    heading("monitors", "MLServer", "Eigenwatch", "ratio", "processor for a row, theirs", "ours")
    singles = Batches("tensor", 1, values=record.live[:, : options.tags])
    with servers.mlserver(record.normal[:, : options.tags]) as mlserver:
        for count in sorted(options.monitors or [150, 1000]):
            site.grow_to(count)
            site.send()  # which loads the models
            theirs = Contender(
                mlserver, [Stream("/v2/models/pca/infer", singles) for _ in range(CONNECTIONS)]
            )
            ours = Contender(site.server, [stream := Stream(site.path, site)])
            for _ in range(options.rounds):
                ours.take_turn(options.seconds)
                theirs.take_turn(options.seconds)
            own, other = ours.pace(), theirs.pace()
            site.check(stream.last_reply)
            rates = f"{other.rate:,.0f}", f"{own.rate:,.0f}", f"{own.rate / other.rate:.1f}×"
            row(f"{count:,}", *rates, show(other.cost), show(own.cost))


def sustain(site, seconds, options):
    """Replies are timed from when their request was due, so that falling behind shows."""
    replies = "first reply after a start", "median", "p99", "longest"
    heading("monitors", "making them", *replies, "cores", "memory", "written a second")
    for count in sorted(options.monitors or [5000]):
        making, first = site.grow_to(count), once(site.send)
        process, waits = psutil.Process(site.server.process.pid), []
        used, written, began = (
            sum(process.cpu_times()[:2]),
            process.io_counters().write_bytes,
            time.perf_counter(),
        )
        for due in began + np.arange(seconds):
            time.sleep(max(0, due - time.perf_counter()))
            waits.append(site.send() - due)
        elapsed = max(seconds, time.perf_counter() - began)
        row(
            f"{count:,}",
            *map(show, (making, first, *np.quantile(waits, [0.5, 0.99, 1]))),
            f"{(sum(process.cpu_times()[:2]) - used) / elapsed:.2f}",
            f"{process.memory_info().rss / 1e6:,.0f} MB",
            f"{(process.io_counters().write_bytes - written) / elapsed / 1e6:,.0f} MB",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=servers.ROOT.parent / "shared/data", help="holds tep/")
    parser.add_argument("--monitors", type=int, nargs="+", help="150 and 1,000; or 5,000 with --sustain")
    parser.add_argument("--tags", type=int, help="of each; 52, or 20 with --sustain")
    parser.add_argument("--sustain", type=int, metavar="SECONDS", help="merging begins after 512")
    parser.add_argument("--seconds", type=float, default=2, help="of each turn in the race")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    options = parser.parse_args()
    options.tags = options.tags or (20 if options.sustain else 52)
    record = read_record("plain", options.data)
    with servers.eigenwatch(options.database) as server:
        site = Site(server, record, options.tags)
        if options.sustain:
            sustain(site, options.sustain, options)
        else:
            race(site, record, options)
        site.check_stored()


if __name__ == "__main__":
    main()
