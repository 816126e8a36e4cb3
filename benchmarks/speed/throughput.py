"""Samples a second through HTTP: Eigenwatch storing everything, against MLServer storing nothing."""

import argparse
from statistics import median

import numpy as np
import orjson

from benchmarks.speed import servers
from benchmarks.speed.driver import Stream, samples_per_second
from benchmarks.speed.plant import Batches, readings

CONNECTIONS = 8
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
METHODS = ("pca", "auto")


def check_stored(unit, stream):
    """Every acknowledged sample is there, and the last batch has the scores that it was answered with."""
    reply = orjson.loads(stream.last_reply)
    assert unit.get()["samples"] == stream.sent
    assert reply["counts"]["accepted"] == len(reply["statistics"]["t2"]) == stream.batches.rows
    since = {"from": reply["timestamps"][0]}
    assert unit.get("scores", limit=1_000_000, **since)["statistics"] == reply["statistics"]
    assert len(unit.get("samples", limit=1_000_000, **since)["rows"]) == stream.batches.rows
    assert np.all(np.array(reply["statistics"]["t2"], float) > 0)


def measure(cell, server, files, mlserver, plain, options):
    """Samples a second of each contender: the median of rounds in which they take turns."""
    rows, layout = int(cell.split(":")[0]), cell.split(":")[1]
    ours, tensors = (
        Batches(layout, rows, options.tags, options.missing, options.decimals),
        Batches("tensor", rows, options.tags, decimals=options.decimals),
    )
    units = {method: servers.monitors(server, file, CONNECTIONS) for method, file in files.items()}
    contenders = {
        method: (server.port, [Stream(f"{unit.path}/samples", ours) for unit in own])
        for method, own in units.items()
    }
    contenders["mlserver"] = mlserver, [Stream("/v2/models/pca/infer", tensors) for _ in range(CONNECTIONS)]
    if cell == "1000:records" and not options.missing:
        contenders["plain"] = (
            plain,
            [Stream(f"/v1/monitors/{number}/samples", ours) for number in range(CONNECTIONS)],
        )

    rates = {name: [] for name in contenders}
    for seconds in [0.3] + [options.seconds] * options.rounds:  # the first round warms up
        for name, (port, streams) in contenders.items():
            rates[name].append(samples_per_second(port, streams, seconds))
    assert len(orjson.loads(contenders["mlserver"][1][0].last_reply)["outputs"][0]["data"]) == rows
    for method, own in units.items():
        for unit, stream in zip(own, contenders[method][1], strict=True):
            check_stored(unit, stream)
            server.http.delete(unit.path)
    return {name: median(rounds[1:]) for name, rounds in rates.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", nargs="*", default=CELLS, help="ROWS:LAYOUT; arrow, csv, matrix or records")
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--tags", type=int, default=52)
    parser.add_argument(
        "--missing", type=float, default=0.0, help="the share of Eigenwatch's cells left empty"
    )
    parser.add_argument("--decimals", type=int, default=2, help="of the readings; 14 is full precision")
    parser.add_argument("--seconds", type=float, default=1.5)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    normal = readings(5000, options.tags)
    with (
        servers.eigenwatch(options.database, options.workers) as server,
        servers.mlserver(normal) as mlserver,
        servers.plain_service(normal) as plain,
    ):
        files = {method: servers.model_file(server, method, normal) for method in METHODS}
        print("| request | MLServer | `pca` | ratio | `auto` | of `pca` |\n|---|--:|--:|--:|--:|--:|")
        for cell in options.cells:
            rate = measure(cell, server, files, mlserver, plain, options)
            ratio = f"{rate['pca'] / rate['mlserver']:.2f}×"
            if "plain" in rate:
                ratio += f"; {rate['pca'] / rate['plain']:.1f}× the plain service's {rate['plain']:,.0f}"
            print(
                f"| {cell.replace(':', ' × ')} | {rate['mlserver']:,.0f} | {rate['pca']:,.0f} | {ratio} "
                f"| {rate['auto']:,.0f} | {rate['auto'] / rate['pca']:.0%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
