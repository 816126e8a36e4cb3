"""A collector's metrics: each has some fields of one series at one time, and perhaps their quality."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, count, groupby
from operator import itemgetter
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eigenwatch.domain.caching import cached
from eigenwatch.domain.table import Flags, Indices, Table
from eigenwatch.tables.cells.arrays import from_cells, from_numpy
from eigenwatch.tables.cells.quality import find_qualities, judge
from eigenwatch.tables.cells.values import count_statuses
from eigenwatch.tables.formats.records import Record, Stamp, read_rows, read_stamps
from eigenwatch.tables.names import fold_all
from eigenwatch.tables.parsing import Parsing
from eigenwatch.tables.roles import Role, roles_of

H = TypeVar("H", bound=Hashable)
Metric = tuple[str, Record, Stamp]  # what its fields' names begin with, the fields, and the time


class Readings(NamedTuple):
    """The n fields of m metrics, in order. A field's name is its metric's prefix and its own key."""

    stamps: Sequence[Stamp]  # (m,)
    prefixes: list[str]
    prefix_at: Indices  # (m,)
    keys: list[str]
    key_at: Indices  # (n,)
    metric_at: Indices  # (n,)
    cells: NDArray[np.object_]  # (n,)

    @classmethod
    def of(cls, metrics: Sequence[Metric]) -> Self:
        records = [fields for _, fields, _ in metrics]
        return cls(
            [stamp for _, _, stamp in metrics],
            *_numbered(prefix for prefix, _, _ in metrics),
            *_numbered(chain.from_iterable(records)),
            np.arange(len(records)).repeat(list(map(len, records))),
            np.fromiter(chain.from_iterable(map(dict.values, records)), object),
        )


@cached  # a collector sends the same series with every batch
def prefix_of(measurement: str, *tags: tuple[str, str]) -> str:
    """Without the host, so that moving the collector renames nothing."""
    return ".".join([measurement, *(value for key, value in sorted(tags) if key != "host"), ""])


def read_metrics(readings: Readings, parsing: Parsing) -> Table:
    """The readings of one time form a row. Without times, a series' nth metric goes to the nth row."""
    times = read_stamps(readings.stamps, parsing)
    kept = _apply_qualities(readings, parsing)
    names, column_at = _names(readings, kept)
    metric_at = readings.metric_at[kept]
    place_at = np.fromiter(_occurrences(metric_at, column_at), np.intp) if times is None else times[metric_at]
    places, row_at = distinct(from_numpy(place_at))
    parsing.allowance.check_shape(*(shape := (len(places), len(names))))
    cells, delivered = np.empty(shape, object), np.zeros(shape, np.bool_)
    cells[row_at, column_at], delivered[row_at, column_at] = readings.cells[kept], True  # the last one stays
    if repeats := len(row_at) - np.count_nonzero(delivered):
        parsing.overwritten = int(repeats)
        parsing.warn(f"{repeats:,} readings gave way to another of the same tag and time. Send finer times.")
    times = None if times is None else np.array(places, np.int64)
    return read_rows(tuple(names), list(cells), None if delivered.all() else delivered, times, parsing)


def distinct(items: pa.Array) -> tuple[list[Any], Indices]:
    """The distinct items in order of appearance, and each item's position among them."""
    encoded = items.dictionary_encode()
    return encoded.dictionary.to_pylist(), np.from_dlpack(encoded.indices).astype(np.intp)


def _numbered(items: Iterable[H]) -> tuple[list[H], Indices]:
    """Likewise of Python's objects."""
    position: defaultdict[H, int] = defaultdict(count().__next__)
    found = np.fromiter(map(position.__getitem__, items), np.intp)
    return list(position), found


def _names(readings: Readings, chosen: Flags | Indices) -> tuple[list[str], Indices]:
    """The distinct names of these readings, and each one's position among them."""
    prefixes, keys, width = readings.prefixes, readings.keys, len(readings.keys)
    prefix_at = readings.prefix_at[readings.metric_at[chosen]]
    pairs, pair_at = distinct(from_numpy(prefix_at * width + readings.key_at[chosen]))
    names, name_at = _numbered(prefixes[pair // width] + keys[pair % width] for pair in pairs)
    return names, name_at[pair_at]


def _occurrences(metric_at: Indices, column_at: Indices) -> Iterator[int]:
    free: dict[int, int] = {}  # by column, the first row without it
    for _, fields in groupby(zip(metric_at.tolist(), column_at.tolist(), strict=True), itemgetter(0)):
        columns = [column for _, column in fields]
        place = max(free.get(column, 0) for column in columns)
        free |= dict.fromkeys(columns, place + 1)
        yield from [place] * len(columns)


def _apply_qualities(readings: Readings, parsing: Parsing) -> Flags:
    """Which fields are not such as `Quality`. Where that is bad, its metric's other fields are blanked."""
    kept = np.ones(len(readings.cells), np.bool_)
    for at in (at for at, role in roles_of(tuple(readings.keys)).items() if role is Role.QUALITY):
        key, known = readings.keys[at], fold_all(parsing.known_tags)
        names, name_at = _names(readings, judged := np.flatnonzero(readings.key_at == at))
        judged = judged[np.array([name.casefold() not in known for name in names])[name_at]]
        said, said_at = _numbered(readings.cells[judged])
        column = from_cells(said).take(from_numpy(said_at))
        if said and find_qualities((key,), {0: column}.get, parsing):
            kept[judged] = False
            bad, texts = judge(key, column, parsing)
            text_of = dict(zip(readings.metric_at[judged[bad]].tolist(), texts, strict=True))
            blanked = kept & np.isin(readings.metric_at, list(text_of))
            readings.cells[blanked] = None
            names, name_at = _names(readings, blanked)
            statuses = zip(
                name_at.tolist(), map(text_of.__getitem__, readings.metric_at[blanked].tolist()), strict=True
            )
            for (name, text), times in Counter(statuses).items():
                count_statuses(names[name], {text: times}, parsing)
    return kept
