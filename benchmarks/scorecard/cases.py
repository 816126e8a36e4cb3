"""The public sets as `cases.json` lists them, read the way the service reads an upload."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from eigenwatch.domain.rows import Rows
from eigenwatch.tables import read_table


class Run(NamedTuple):
    """A record to score, from a fresh state."""

    pieces: Iterable[Rows]  # in time order; each contender goes through them anew, and holds one at a time
    faults: list[tuple[int, int]]  # half-open ranges of the record's rows
    counts_false_alarms: bool


class Case(NamedTuple):
    training: Path
    runs: list[Run]


def read_file(path: Path) -> Rows:
    table = read_table(path.read_bytes(), "text/csv").table
    return Rows(table.times, table.tags, table.values, table.delivered)


def read_sets(data: Path) -> dict[str, list[Case]]:
    def run(name: str, test: dict) -> Run:
        # The literature counts Tennessee Eastman's false alarms on the normal run alone.
        return Run([read_file(data / test["file"])], test["faulty"], name != "tep" or not test["faulty"])

    return {
        name: [Case(data / case["train"], [run(name, test) for test in case["tests"]]) for case in cases]
        for name, cases in json.loads((data / "cases.json").read_text()).items()
    }
