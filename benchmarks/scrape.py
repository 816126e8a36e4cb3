"""How long a scrape of a large fleet takes: `python -m benchmarks.scrape [--monitors 1000]`."""

import argparse
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from eigenwatch.monitoring.store import Store
from eigenwatch.monitoring.training.learning import Import
from eigenwatch.monitoring.training.models import add_model
from eigenwatch.storage.database import Database
from tests.harness import Server, empty_database, table, timeline


def add_fleet(server: Server, count: int) -> None:
    """Copies of one model, all with samples, and a tenth of them in alarm."""
    first = server.trained("unit-0")
    model = Import(server.http.get(f"{first.path}/models/1/export").content)(lambda *_: None)
    with closing(Database(server.database_url)) as database:
        for number in range(1, count):
            add_model(Store(database), f"unit-{number}", model, activate=True, actor="benchmark")
    normal, faulty = table(timeline("." * 10)), table(timeline("x" * 10))
    for number in range(count):
        server.unit(f"unit-{number}").send(normal if number % 10 else faulty)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--monitors", type=int, default=1000)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        empty_database(options.database, Path(folder)) as url,
        Server(url, Path(folder)) as server,
    ):
        add_fleet(server, options.monitors)
        seconds = []
        for _ in range(20):
            began = time.perf_counter()
            reply = server.http.get("/metrics").raise_for_status()
            seconds.append(time.perf_counter() - began)
    series = sum(not line.startswith("#") for line in reply.text.splitlines())
    print(
        f"{options.monitors:,} monitors, {series:,} series, {len(reply.content) / 1e6:.1f} MB: "
        f"median {statistics.median(seconds):.2f} s, slowest of {len(seconds)} {max(seconds):.2f} s"
    )


if __name__ == "__main__":
    main()
