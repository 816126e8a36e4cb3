"""The public sets, read the way the service reads an upload."""

import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eigenwatch.domain.rows import Rows
from eigenwatch.domain.table import Flags
from eigenwatch.tables import read_table

LISTS = ("cases.json", "modes.json")


class Run(NamedTuple):
    """A record to score, from a fresh state."""

    pieces: Iterable[Rows]  # in time order; each contender goes through them anew, and holds one at a time
    faults: list[tuple[int, int]]  # half-open ranges of the record's rows
    counts_false_alarms: bool


class Case(NamedTuple):
    training: Path | Rows
    runs: list[Run]


def read_file(path: Path) -> Rows:
    table = read_table(path.read_bytes(), None).table
    return Rows(table.times, table.tags, table.values, table.delivered)


def rows_of(training: Path | Rows) -> Rows:
    return read_file(training) if isinstance(training, Path) else training


def set_names(data: Path) -> list[str]:
    return [*_listed(data), *["pronto"] * (data / "pronto").is_dir()]


@cache
def read_set(data: Path, name: str) -> list[Case]:
    def run(test: dict) -> Run:
        # The literature counts Tennessee Eastman's false alarms on the normal run alone.
        return Run([read_file(data / test["file"])], test["faulty"], name != "tep" or not test["faulty"])

    if name == "pronto":
        return [_pronto(data / name)]
    return [Case(data / case["train"], list(map(run, case["tests"]))) for case in _listed(data)[name]]


def _listed(data: Path) -> dict[str, list[dict]]:
    lists = [json.loads((data / file).read_text()) for file in LISTS if (data / file).is_file()]
    return {name: cases for sets in lists for name, cases in sets.items()}


def _pronto(folder: Path) -> Case:
    """Day 4's first two normal runs train. Each stretch that they leave is a run, and so is day 2."""
    (day2, faulty2), (day4, faulty4) = (_labelled(folder / f"day{day}.parquet") for day in (2, 4))
    trains = ~faulty4
    trains[_ranges(trains)[1][1] :] = False
    runs = [Run([day4.take(slice(a, b))], _ranges(faulty4[a:b]), True) for a, b in _ranges(~trains)]
    return Case(day4.take(trains), [*runs, Run([day2], _ranges(faulty2), True)])


def _labelled(path: Path) -> tuple[Rows, Flags]:
    parsed = read_table(path.read_bytes(), None, label="Fault")
    return Rows(parsed.table.times, parsed.table.tags, parsed.table.values), parsed.labels != "Normal"


def _ranges(flags: Flags) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
