"""The public sets as `cases.json` lists them, read the way the service reads an upload."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eigenwatch.domain.table import Flags, Table
from eigenwatch.monitoring.training.preparation import Prepared, Selection, prepare
from eigenwatch.monitoring.watch.gaps import follows_gap
from eigenwatch.tables import read_table


class Run(NamedTuple):
    """A file to score, from a fresh state."""

    table: Table
    after_gap: Flags
    faults: list[tuple[int, int]]  # half-open ranges of rows
    counts_false_alarms: bool


class Case(NamedTuple):
    training: Prepared
    runs: list[Run]


def read_file(path: Path) -> Table:
    return read_table(path.read_bytes(), "text/csv").table


def read_sets(data: Path) -> dict[str, list[Case]]:
    sets: dict[str, list[Case]] = {}
    for name, cases in json.loads((data / "cases.json").read_text()).items():
        for case in cases:
            training = prepare(read_file(data / case["train"]), Selection())
            runs = []
            for test in case["tests"]:
                table = read_file(data / test["file"])
                after_gap = follows_gap(np.diff(table.times, prepend=table.times[0]), training.step)
                # The literature counts Tennessee Eastman's false alarms on the normal run alone.
                runs.append(Run(table, after_gap, test["faulty"], name != "tep" or not test["faulty"]))
            sets.setdefault(name, []).append(Case(training, runs))
    return sets
