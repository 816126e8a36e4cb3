"""The site feed: one request with a row for each of many monitors."""

import argparse
import time
from pathlib import Path
from statistics import median

import numpy as np
import orjson

from benchmarks.speed import servers
from benchmarks.speed.plant import EPOCH, readings, table_body, tag_names
from benchmarks.speed.timing import heading, row, show
from tests.harness import ok

WARMING = 3  # requests; the first works out the routing


def body(layout, names, values, second):
    stamp = f"{EPOCH + second}Z"
    if layout == "csv":
        return f"timestamp,{','.join(names)}\n{stamp},{','.join(map(str, values.tolist()))}\n".encode()
    return orjson.dumps({"tags": names, "timestamps": [stamp], "rows": [values.tolist()]})


def usage(server):
    """The processor seconds that it has used so far, and its bytes in memory. Linux only."""
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / 100, int(fields[21]) * 4096


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--monitors", type=int, nargs="+", default=[150, 1000, 5000])
    parser.add_argument("--tags", type=int, default=20)
    parser.add_argument("--requests", type=int, default=10)
    parser.add_argument("--layouts", nargs="+", choices=["matrix", "csv"], default=["matrix"])
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    options = parser.parse_args()
    history, live = readings(5000, options.tags), readings(5000, options.tags, seed=1)
    with servers.eigenwatch(options.database) as server:
        template, units, second = server.unit("template"), [], 0
        template.train(table_body("arrow", history, first=-len(history)))
        heading("monitors", "body", "making one", "reply", "processor", "per monitor", "memory")
        for count in sorted(options.monitors):
            new, began = [f"U{number}" for number in range(len(units), count)], time.perf_counter()
            ok(template.post("fleet", unit=new), 201)
            making = (time.perf_counter() - began) / len(new)
            units += new
            server.restart()  # copies share a model in memory until then, which a real fleet does not
            names = [f"{unit}.{tag}" for unit in units for tag in tag_names(options.tags)]
            for layout in options.layouts:
                waits, used = [], []
                for _ in range(WARMING + options.requests):
                    second += 1
                    own_rows = live[(np.arange(count) * 37 + second) % len(live)]
                    content = body(layout, names, own_rows.ravel(), second)
                    used.append(usage(server)[0])
                    began = time.perf_counter()
                    reply = server.http.post("/v1/samples", content=content)
                    waits.append(time.perf_counter() - began)
                    assert sum(each["counts"]["accepted"] for each in ok(reply)["monitors"].values()) == count
                seconds, memory = usage(server)
                each = (seconds - used[WARMING]) / options.requests
                times = map(show, (making, median(waits[WARMING:]), each, each / count))
                row(f"{count:,}", layout, *times, f"{memory / 1e6:,.0f} MB")


if __name__ == "__main__":
    main()
