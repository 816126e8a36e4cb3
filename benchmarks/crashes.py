"""Kill the service at random moments under load, and check that nothing acknowledged is lost or doubled."""

import argparse
import random
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np

from eigenwatch.demo.plant import FAULTS, TAGS, Reactor
from tests.harness import Server, empty_database, ok, table

# The options of each client's model, and whether the client sends timestamps or an Idempotency-Key.
CLIENTS = [({}, True), ({"lags": 2, "smoothing": 3}, True), ({"method": "cva"}, True), ({"lags": 1}, False)]


class Collector:
    """Sends a batch until it is acknowledged, and then never again."""

    def __init__(self, unit, timed, seed):
        self.unit, self.timed = unit, timed
        self.batches, self.t2 = [], []  # as acknowledged
        self.replies_lost = 0  # batches that a kill caught between their commit and their reply
        self._random, self._plant = random.Random(seed), Reactor(seed)

    def run(self, stop):
        while not stop.is_set():
            for fault in (self._random.choice(list(FAULTS)), None, None):
                for _ in range(6):
                    self._deliver(self._plant.run(self._random.choice([1, 1, 5, 40]), fault))

    def _deliver(self, rows):
        body, key = table(rows, start=len(self.t2)), {}
        if not self.timed:
            del body["timestamps"]
            key = {"Idempotency-Key": str(len(self.batches))}
        deadline = time.monotonic() + 300
        while (response := self._try(body, key)) is None or response.status_code == 503:
            assert time.monotonic() < deadline, "the service did not come back"
            time.sleep(0.1)
        reply = ok(response)
        self.batches.append(rows)
        self.t2 += reply["statistics"]["t2"]
        self.replies_lost += reply["counts"]["duplicate"] > 0

    def _try(self, body, headers):
        try:
            return self.unit.post("samples", body, headers)
        except httpx.TransportError:
            return None


def every(get, *arguments, **query):
    """The pages of a list."""
    pages = [get(*arguments, **query)]
    while pages[-1]["next"]:
        pages.append(get(*arguments, **query, cursor=pages[-1]["next"]))
    return pages


def stored(unit):
    """The values, the t² and the process alarms, with times as row numbers."""
    samples = every(unit.get, "samples")
    assert all(page["tags"] == list(TAGS) for page in samples)
    row_at = {at: row for row, at in enumerate(at for page in samples for at in page["timestamps"])}
    alarms = [
        [row_at.get(alarm[moment]) for moment in ("started_at", "raised_at", "cleared_at")]
        + [alarm["contributions"][0]["tag"], alarm["state"]]
        for page in every(unit.server.get, "/v1/alarms", monitor=unit.name, kind="process")
        for alarm in page["items"]
    ]
    t2 = [score for page in every(unit.get, "scores") for score in page["statistics"]["t2"]]
    return [row for page in samples for row in page["rows"]], np.array(t2, float), alarms


def verify(collector, twin):
    """Compare with what was sent and acknowledged, and with an undisturbed twin. Returns the alarms."""
    sent = np.concatenate(collector.batches)
    for start in range(0, len(sent), 5000):
        twin.send(table(sent[start : start + 5000], start=start))
    (rows, t2, alarms), (_, twin_t2, twin_alarms) = stored(collector.unit), stored(twin)
    assert rows == sent.tolist(), "samples are lost, doubled or changed"
    assert collector.unit.get()["samples"] == len(sent)
    np.testing.assert_array_equal(t2, np.array(collector.t2, float))
    np.testing.assert_allclose(t2, twin_t2, rtol=1e-9)
    assert alarms == twin_alarms, "the alarms differ from those of an undisturbed run"
    return alarms


def verify_events(server):
    """No gaps, and one `raised` for each alarm."""
    events = []
    while page := server.get("/v1/events", after=len(events))["items"]:
        events += page
    assert [event["id"] for event in events] == list(range(1, len(events) + 1))
    alarms = [alarm["id"] for page in every(server.get, "/v1/alarms") for alarm in page["items"]]
    assert sorted(event["alarm_id"] for event in events if event["type"] == "raised") == sorted(alarms)


def run(database_url, folder, kills, seed=0):
    """Raises AssertionError at any loss; otherwise returns what was checked."""
    chance, stop = random.Random(seed), threading.Event()
    with Server(database_url, folder) as server, ThreadPoolExecutor(len(CLIENTS)) as pool:
        collectors = [
            Collector(server.trained(**options), timed, seed + 2 + number)
            for number, (options, timed) in enumerate(CLIENTS)
        ]
        twins = [server.trained(**options) for options, _ in CLIENTS]
        running = [pool.submit(collector.run, stop) for collector in collectors]
        try:
            for _ in range(kills):
                time.sleep(chance.uniform(0.15, 0.6))
                server.kill()
                server.launch().wait()
        finally:
            stop.set()
        for client in running:
            client.result()
        alarms = [verify(collector, twin) for collector, twin in zip(collectors, twins, strict=True)]
        verify_events(server)
    return {
        "kills": kills,
        "batches": sum(len(collector.batches) for collector in collectors),
        "samples": sum(len(collector.t2) for collector in collectors),
        "replies lost": sum(collector.replies_lost for collector in collectors),
        "process alarms": sum(map(len, alarms)),
    }


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.crashes", description=__doc__)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], help="by default, both")
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for kind in [arguments.database] if arguments.database else ["sqlite", "postgresql"]:
        with tempfile.TemporaryDirectory() as folder, empty_database(kind, Path(folder)) as url:
            checked = run(url, Path(folder), arguments.kills, arguments.seed)
        figures = ", ".join(f"{count:,} {name}" for name, count in checked.items())
        print(f"{kind}: {figures}. Each sample is stored once; the alarms are the same.", flush=True)


if __name__ == "__main__":
    main()
