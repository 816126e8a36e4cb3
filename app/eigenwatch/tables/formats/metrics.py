"""A collector's metrics: each has some fields of one series at one time, and perhaps their quality."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, compress

import numpy as np

from eigenwatch.domain.table import Table
from eigenwatch.tables.formats.records import Record, Stamp, align, read_rows, read_stamps
from eigenwatch.tables.names import fold_all
from eigenwatch.tables.parsing import Parsing
from eigenwatch.tables.roles import Role, roles_of

Metric = tuple[str, Record, Stamp]  # what its fields' names begin with, the fields, and the time


def prefix_of(measurement: str, tags: dict[str, str]) -> str:
    """Without the host, so that moving the collector renames nothing."""
    return ".".join([measurement, *(tags[key] for key in sorted(tags) if key != "host"), ""])


def read_metrics(metrics: Sequence[Metric], parsing: Parsing) -> Table:
    """The readings of one time form a row. Without times, a series' nth metric goes to the nth row."""
    times = read_stamps([stamp for _, _, stamp in metrics], parsing)
    _apply_qualities(metrics, parsing)
    places = _occurrences(metrics) if times is None else times.tolist()
    rows: defaultdict[int, Record] = defaultdict(dict)
    for (prefix, fields, _), place in zip(metrics, places, strict=True):
        if fields:
            rows[place].update(zip(map(prefix.__add__, fields), fields.values(), strict=True))
    if repeats := sum(len(fields) for _, fields, _ in metrics) - sum(map(len, rows.values())):
        parsing.warn(f"{repeats:,} readings gave way to another of the same tag and time. Send finer times.")
    times = None if times is None else np.fromiter(rows, np.int64)
    return read_rows(*align(list(rows.values()), parsing.allowance), times, parsing)


def _occurrences(metrics: Sequence[Metric]) -> Iterable[int]:
    free: dict[str, int] = {}  # by name, the first row without it
    for prefix, fields, _ in metrics:
        names = [prefix + field for field in fields]
        place = max((free.get(name, 0) for name in names), default=0)
        free |= dict.fromkeys(names, place + 1)
        yield place


def _apply_qualities(metrics: Sequence[Metric], parsing: Parsing) -> None:
    """Take out a field such as `Quality`, and blank the other fields where it is bad."""
    keys = tuple(dict.fromkeys(chain.from_iterable(fields for _, fields, _ in metrics)))
    for key in (keys[at] for at, role in roles_of(keys).items() if role is Role.QUALITY):
        from eigenwatch.tables.cells.arrays import from_cells
        from eigenwatch.tables.cells.quality import find_qualities, judge
        from eigenwatch.tables.cells.values import count_statuses

        known = fold_all(parsing.known_tags)
        judged = [each for each in metrics if key in each[1] and (each[0] + key).casefold() not in known]
        column = from_cells([fields[key] for _, fields, _ in judged])
        if judged and find_qualities((key,), {0: column}.get, parsing):
            for _, fields, _ in judged:
                del fields[key]
            bad, texts = judge(key, column, parsing)
            for (prefix, fields, _), text in zip(compress(judged, bad), texts, strict=True):
                for field in fields:
                    fields[field] = None
                    count_statuses(prefix + field, {text: 1}, parsing)
