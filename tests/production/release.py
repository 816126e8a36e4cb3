"""Writes a small database, an exported model and a record of both, for every later release to open.

`make release-data` runs this once for each release. The files of earlier releases stay as they are.
"""

import gzip
import json
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import numpy as np

from eigenwatch.demo.plant import TAGS, Reactor
from tests.diagnosis.test_service import learn
from tests.harness import Server, ok, table

DATA = Path(__file__).parents[1] / "data"
ADMIN_TOKEN = "only-for-this-test"
MODELS = {
    "default": {},
    "context": {"context": "FI-101"},
    "pca": {"method": "pca", "lags": 2, "smoothing": 3},
    "textbook": {"method": "pca", "limits": "theory"},
    "pls": {"method": "pls", "outputs": "AI-110"},
    "cca": {"method": "cca", "outputs": "AI-110"},
    "sfa": {"method": "sfa", "expansion": "quadratic"},
    **{method: {"method": method} for method in ("ica", "fa", "cva", "kpca")},
}
EXPORTED = "pca"
STORED, SENT_FIRST = 100, 5  # whole rows in the file, and the tags that it has of the next row


def stream():
    """An upset that ends, and one that is still going on where the file stops."""
    plant = Reactor(seed=2)
    phases = [(None, 10), ("sensor_bias", 15), (None, 55), ("sensor_bias", 35), (None, 55)]
    return np.concatenate([plant.run(rows, fault) for fault, rows in phases]).round(4)


def go_on(unit, rows):
    """Complete the pending row and send the rest; the replies, less what depends on the clock."""
    rest = table(rows[STORED : STORED + 1, SENT_FIRST:], start=STORED, tags=list(TAGS)[SENT_FIRST:])
    replies = unit.send(rest), unit.send(table(rows[STORED + 1 :], start=STORED + 1))
    scores = [{key: reply[key] for key in ("counts", "statistics", "in_alarm")} for reply in replies]
    return {"replies": scores, "alarms": unit.alarms()}


def contents(unit):
    return {part: unit.get(part) for part in ("models", "classifiers", "scores")} | {
        **{setting: unit.get()[setting] for setting in ("policy", "labels", "site_tags")},
        "alarms": unit.alarms(),
        "events": unit.events(),
    }


def _fill(server, rows):
    for name, options in MODELS.items():
        unit = server.unit(name)
        unit.train(table(Reactor(seed=1).run(300), start=-5000), **options)
        unit.patch(
            policy={"on_delay": 3, "off_delay": 4}, labels={"area": "north"}, site_tags=name + ".{tag}"
        )
        if name == EXPORTED:
            learn(unit, method="fda")
            unit.train(table(Reactor(seed=3).run(100), start=-5000), method="pca")  # not active
        unit.send(table(rows[:STORED]))
        first = table(rows[STORED : STORED + 1, :SENT_FIRST], start=STORED, tags=list(TAGS)[:SENT_FIRST])
        assert unit.send(first)["counts"]["pending"] == 1
    alarm = server.unit(EXPORTED).alarms()[0]["id"]
    ok(server.http.post(f"/v1/alarms/{alarm}/acknowledge", json={"comment": "Transmitter zeroed."}))


def write(folder):
    folder.mkdir(parents=True, exist_ok=True)
    rows = stream()
    with tempfile.TemporaryDirectory() as scratch:
        live, copy = Path(scratch, "live.db"), Path(scratch, "copy.db")
        with Server(f"sqlite:///{live}", Path(scratch), admin_token=ADMIN_TOKEN) as server:
            _fill(server, rows)
            token = ok(server.http.post("/v1/tokens", json={"name": "panel", "role": "read"}), 201)["token"]
            before = {name: contents(server.unit(name)) for name in MODELS}
            with closing(sqlite3.connect(live)) as db:
                db.execute("VACUUM INTO ?", [str(copy)])
            after = {name: go_on(server.unit(name), rows) for name in MODELS}
            model = server.http.get(f"/v1/monitors/{EXPORTED}/models/1/export").raise_for_status().content
        record = {"rows": rows.tolist(), "token": token, "before": before, "after": after}
        (folder / "eigenwatch.db.gz").write_bytes(gzip.compress(copy.read_bytes(), mtime=0))
    (folder / "record.json.gz").write_bytes(gzip.compress(json.dumps(record).encode(), mtime=0))
    (folder / "model.eigenwatch").write_bytes(model)


if __name__ == "__main__":
    write(DATA / f"release-{version('eigenwatch')}")
