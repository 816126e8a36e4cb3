"""The simulated reactor under known faults."""

import numpy as np

from eigenwatch.demo.plant import TAGS, Reactor
from tests.harness import ok, stamp

LEARNT = ("fouling", "leak", "sensor_bias")
CSV = {"Content-Type": "text/csv"}


def labelled(faults=LEARNT, rows=100, start=lambda run: -100_000 + 1000 * run):
    """A recording of each fault."""
    lines = [",".join(["timestamp", *TAGS, "fault"])]
    for run, fault in enumerate(faults):
        for row, values in enumerate(Reactor(seed=10 + run).run(rows, fault)):
            lines.append(",".join([stamp(start(run) + row), *map(str, values), fault]))
    return "\n".join(lines)


def learn(unit, body=None, **query):
    return ok(unit.post("classifiers", body or labelled(), CSV, label="fault", **query), 201)


def upset(*phases):
    reactor = Reactor(seed=2)
    return np.concatenate([reactor.run(rows, fault) for fault, rows in phases])
