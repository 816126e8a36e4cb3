"""Samples a second through HTTP: Eigenwatch storing everything, against MLServer storing nothing."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
import psutil

from benchmarks.speed import servers
from benchmarks.speed.driver import Stream, drive
from benchmarks.speed.plant import Batches
from benchmarks.speed.records import CASES, read_record

CONNECTIONS = 8
WARM_UP = 0.3  # seconds
CELLS = [
    "1000:arrow",
    "1000:matrix",
    "1000:csv",
    "1000:records",
    "100:arrow",
    "100:matrix",
    "1:matrix",
    "1:records",
]
HEADER = """| case | request | MLServer | Eigenwatch | ratio | processor ms a request, theirs and ours \
| a cell's cost, of plain | rows exceeding | alarms per 1,000 rows |
|---|---|--:|--:|--:|--:|--:|--:|--:|"""


class Contender:
    def __init__(self, server, streams):
        self.server, self.streams, self.seconds = server, streams, 0.0
        drive(server.port, streams, WARM_UP)
        self._sent_before, self._used_before = self.sent, self._used()

    def take_turn(self, seconds):
        self.seconds += drive(self.server.port, self.streams, seconds)

    @property
    def sent(self):
        return sum(stream.sent for stream in self.streams)

    def pace(self):
        timed = self.sent - self._sent_before
        return Pace(timed / self.seconds, (self._used() - self._used_before) / timed)

    def _used(self):
        process = psutil.Process(self.server.process.pid)
        return sum(sum(each.cpu_times()[:2]) for each in [process, *process.children(recursive=True)])


class Pace(NamedTuple):
    rate: float  # samples a second
    cost: float  # processor seconds a sample, with any work that the server put off until after its turn


def check_stored(unit, stream):
    """Every acknowledged sample is there, and the last batch has the scores that it was answered with."""
    reply = orjson.loads(stream.last_reply)
    assert unit.get()["samples"] == stream.sent
    assert reply["counts"]["accepted"] == len(reply["statistics"]["t2"]) == stream.batches.rows
    since = {"from": reply["timestamps"][0]}
    assert unit.get("scores", limit=1_000_000, **since)["statistics"] == reply["statistics"]
    assert len(unit.get("samples", limit=1_000_000, **since)["rows"]) == stream.batches.rows
    assert np.all(np.array(reply["statistics"]["t2"], float) > 0)


def upsets(unit, stream, record):
    """The share of its first rows that exceed, and its alarms for each 1,000 rows."""
    exceeded = unit.get("scores", limit=10_000)["exceeded"]
    alarms = unit.server.get("/v1/alarms", monitor=unit.name, limit=10_000)["items"]
    assert alarms or not record.alarms or stream.sent < len(record.live), "the record has raised no alarm"
    return exceeded.count(True) / len(exceeded), 1000 * len(alarms) / stream.sent


def race(rows, layout, record, server, file, mlserver, options):
    """Our pace, MLServer's, and our upsets. They take turns, and MLServer gets the same rows, whole."""
    batches = Batches(layout, rows, missing=record.missing, values=record.live)
    tensors = Batches("tensor", rows, values=record.live)
    units = servers.monitors(server, file, CONNECTIONS)
    theirs = Contender(mlserver, [Stream("/v2/models/pca/infer", tensors) for _ in units])
    ours = Contender(server, [Stream(f"{unit.path}/samples", batches) for unit in units])
    for _ in range(options.rounds):
        ours.take_turn(options.seconds)
        theirs.take_turn(options.seconds)
    found = ours.pace(), theirs.pace(), upsets(units[0], ours.streams[0], record)
    assert len(orjson.loads(theirs.streams[0].last_reply)["outputs"][0]["data"]) == rows
    for unit, stream in zip(units, ours.streams, strict=True):
        check_stored(unit, stream)
        server.http.delete(unit.path)
    return found


def run_case(case, server, plain_costs, options):
    record = read_record(case, options.data)
    file = servers.model_file(server, options.method, record.normal)
    with servers.mlserver(record.normal) as mlserver:
        for cell in options.cells:
            rows, layout = int(cell.split(":")[0]), cell.split(":")[1]
            ours, theirs, (exceeding, alarms) = race(rows, layout, record, server, file, mlserver, options)
            cost = ours.cost / record.live.shape[1]
            print(
                f"| {case} | {rows:,} × {layout} | {theirs.rate:,.0f} | {ours.rate:,.0f} "
                f"| {ours.rate / theirs.rate:.2f}× | {theirs.cost * rows * 1e3:.2f}; "
                f"{ours.cost * rows * 1e3:.2f} | {cost / plain_costs.setdefault(cell, cost):.2f}× "
                f"| {exceeding:.1%} | {alarms:.2f} |",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", nargs="*", default=CELLS, help="ROWS:LAYOUT; arrow, csv, matrix or records")
    parser.add_argument(
        "--also",
        action="append",
        default=[],
        choices=list(CASES)[1:],
        help="; ".join(f"{name}: {meaning}" for name, meaning in CASES.items()).replace("%", "%%"),
    )
    parser.add_argument("--data", type=Path, default=servers.ROOT.parent / "shared/data", help="holds tep/")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=10, help="of a turn; a long one includes merging")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    if not (options.data / "tep").is_dir():
        parser.error(f"{options.data} lacks the public plant data. Name their folder with --data.")

    print(HEADER)
    with servers.eigenwatch(options.database, options.workers) as server:
        plain_costs = {}
        for case in ["plain", *options.also]:
            run_case(case, server, plain_costs, options)


if __name__ == "__main__":
    main()
