"""Samples a second from a collector through Mosquitto to disk: `python -m benchmarks.mqtt`."""

import argparse
import json
import tempfile
import time
from pathlib import Path

from eigenwatch.demo.plant import Reactor
from tests.harness import Server, empty_database, table
from tests.integrations.mosquitto import Collector, Mosquitto, connected, stored

CASES = [(1, 10_000), (100, 1000), (1000, 200)]  # rows in a message, messages


def seconds_to_store(server: Server, collector: Collector, rows: int, messages: int) -> float:
    """From the first message published to the last one committed."""
    unit, values = server.trained(), Reactor(seed=2).run(10_000).reshape(10_000 // rows, rows, -1)
    bodies = [json.dumps(table(values[n % len(values)], start=n * rows)) for n in range(messages)]
    began = time.perf_counter()
    for body in bodies:
        collector.send(unit, body)
    stored(unit, rows * messages)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    database = parser.parse_args().database
    with (
        tempfile.TemporaryDirectory() as folder,
        empty_database(database, Path(folder)) as url,
        Mosquitto(Path(folder)) as broker,
        Server(url, Path(folder), mqtt_url=broker.url) as server,
        Collector(broker) as collector,
    ):
        connected(server)
        for rows, messages in CASES:
            rate = messages / seconds_to_store(server, collector, rows, messages)
            print(f"{rows:>5} rows a message: {rate:>6,.0f} messages/s, {rate * rows:>8,.0f} samples/s")


if __name__ == "__main__":
    main()
