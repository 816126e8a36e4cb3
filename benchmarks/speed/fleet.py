"""Latency with many monitors that each send a sample a second, also while a model trains."""

import argparse
import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import uvloop

from benchmarks.speed import servers
from benchmarks.speed.driver import Connection, Stream
from benchmarks.speed.plant import Batches, readings, table_body
from benchmarks.speed.timing import heading, row, show


def latencies(port, streams, seconds):
    """Counted from when a sample was due, so that a stall cannot hide the samples that it held back."""

    async def every_second(stream, connection, first):
        waits = []
        for due in first + np.arange(seconds):
            await asyncio.sleep(due - time.perf_counter())
            await stream.send(connection)
            waits.append(time.perf_counter() - due)
        connection.close()
        return waits

    async def drive():
        connections = [await Connection.open(port) for _ in streams]
        starts = time.perf_counter() + 0.2 + np.arange(len(streams)) / len(streams)
        return await asyncio.gather(*map(every_second, streams, connections, starts))

    return np.ravel(uvloop.run(drive()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--monitors", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=15)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    batches, history = Batches("records", 1), table_body("csv", readings(100_000, 50))
    with servers.eigenwatch(options.database, options.workers) as server, ThreadPoolExecutor() as pool:
        units = servers.monitors(
            server, servers.model_file(server, "auto", readings(5000, 52)), options.monitors
        )
        streams = [Stream(f"{unit.path}/samples", batches) for unit in units]

        def measure(name):
            waits = latencies(server.port, streams, options.seconds)
            row(name, *(show(wait) for wait in np.quantile(waits, [0.5, 0.99, 1])))

        def keep_training(until):
            while time.perf_counter() < until:
                server.unit("trainee").train(history)

        latencies(server.port, streams, 2)
        heading(f"{options.monitors:,} monitors, `auto`", "median", "p99", "longest")
        measure("streaming")
        training = pool.submit(keep_training, time.perf_counter() + options.seconds)
        measure("while 100,000 × 50 trains, again and again")
        training.result()
        stored = {
            monitor["name"]: monitor["samples"]
            for monitor in server.get("/v1/monitors", limit=10_000)["items"]
        }
        assert [stored[unit.name] for unit in units] == [stream.sent for stream in streams]


if __name__ == "__main__":
    main()
