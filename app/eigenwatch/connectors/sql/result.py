"""What a query has returned, as readings: a column per tag, or a row per reading."""

import re
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from eigenwatch.connectors.sql.options import Options
from eigenwatch.connectors.sql.times import read_times
from eigenwatch.connectors.values import as_number
from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names, listed
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.span import Span
from eigenwatch.domain.table import Flags, Floats, Indices, Table, Times
from eigenwatch.monitoring.sources.changes import Unit, own_tags
from eigenwatch.monitoring.sources.ledger import Digest
from eigenwatch.tables.cells.quality_codes import is_good_code, parse_code
from eigenwatch.tables.cells.words import is_good

_ODD = np.uint64(6_364_136_223_846_793_005)  # multiplying by it stirs a number's bits and loses none
_QUALITY_OF = re.compile(r"(?i)(.+)[ ._]quality")


class Readings(NamedTuple):
    """n readings of the wanted tags, and the times of all rows."""

    tags: Names
    tag_of: Indices  # (n,)
    times: Times  # (n,)
    values: Floats  # (n,) NaN for a bad one
    written: Times  # ascending, each once
    by_exception: bool

    def within(self, span: Span) -> "Readings":
        kept, written = ((at >= span.start) & (at <= span.end) for at in (self.times, self.written))
        return self._replace(
            tag_of=self.tag_of[kept],
            times=self.times[kept],
            values=self.values[kept],
            written=self.written[written],
        )

    def digest(self, asked: Mapping[str, Span]) -> Digest:
        """Of each tag's readings in its span: the same in any order and in any process."""
        starts, ends = np.array([asked[tag] for tag in self.tags], np.int64).reshape(-1, 2)[self.tag_of].T
        mixed = np.array([zlib.crc32(tag.encode()) for tag in self.tags], np.uint64)[self.tag_of]
        for bits in (self.times, self.values):
            mixed = (mixed * _ODD ^ bits.view(np.uint64)) * _ODD
            mixed ^= mixed >> 32
        counted = mixed[(starts <= self.times) & (self.times <= ends)]
        return Digest(len(counted), int(counted.sum()))

    def heard(self, units: Mapping[str, Unit]) -> dict[str, Span]:
        """From the first to the last good reading of each unit that has any."""
        good = ~np.isnan(self.values)
        firsts, lasts = np.full(len(self.tags), clock.END), np.full(len(self.tags), clock.BEGINNING)
        np.minimum.at(firsts, self.tag_of[good], self.times[good])
        np.maximum.at(lasts, self.tag_of[good], self.times[good])
        position, spans = {tag: at for at, tag in enumerate(self.tags)}, {}
        for name, own in zip(units, own_tags(units.values(), position), strict=True):
            columns = [position[tag] for tag in own]
            if (first := int(firsts[columns].min(initial=clock.END))) < clock.END:
                spans[name] = Span(first, int(lasts[columns].max()))
        return spans

    def table(self) -> Table:
        """A row per time; and a further one for each further reading that a tag has at that time."""
        order = np.lexsort((self.tag_of, self.times))
        times, tag_of, nth = self.times[order], self.tag_of[order], np.arange(len(order))
        is_repeat = (np.diff(times, prepend=0) == 0) & (np.diff(tag_of, prepend=-1) == 0)
        repeats = nth - np.maximum.accumulate(np.where(is_repeat, 0, nth))
        keys = times.searchsorted(times) + repeats  # each time has at least so many readings
        firsts, row_of = np.unique(keys, return_inverse=True)
        used, column_of = np.unique(tag_of, return_inverse=True)
        values = np.full((len(firsts), len(used)), np.nan)
        delivered = np.zeros(values.shape, np.bool_)
        values[row_of, column_of], delivered[row_of, column_of] = self.values[order], True
        tags = tuple(self.tags[at] for at in used)
        return Table(tags, values, times[firsts], None if delivered.all() else delivered)


def read_result(
    options: Options, names: Sequence[str], rows: Sequence[Sequence[Any]], wanted: Names | None
) -> Readings:
    cells = list(zip(*rows, strict=True)) or [()] * len(names)
    columns = {name.lower(): column for name, column in zip(names, cells, strict=True)}
    if "time" not in columns or len(columns) < max(len(names), 2):
        raise InvalidError(
            f"The query returns the columns {listed(names)}. It needs `time` (write `… AS time`), and either "
            "`tag` and `value` or a column per tag, each under a name of its own."
        )
    is_long = {"tag", "value"} <= columns.keys()
    by_exception = is_long if options.by_exception is None else options.by_exception
    times = read_times(options, columns["time"], columns["tag"] if is_long else [None] * len(rows))
    bad = _bad(options, columns.get("quality", [None] * len(rows)))
    if is_long:
        position = {cell: at for at, cell in enumerate(dict.fromkeys(columns["tag"]))}
        found = [str(cell).strip() for cell in position]
        name_of = np.array([position[cell] for cell in columns["tag"]], np.intp)
        row_of, values = np.arange(len(rows)), np.where(bad, np.nan, _numbers(columns["value"]))
    else:
        found, name_of, row_of, values = _by_column(options, names, columns, bad, by_exception)
    tags, tag_of = _as_wanted(found, wanted)
    kept = tag_of[name_of] >= 0
    return Readings(
        tags, tag_of[name_of][kept], times[row_of][kept], values[kept], np.unique(times), by_exception
    )


def _by_column(
    options: Options, names: Sequence[str], columns: dict[str, Any], bad: Flags, by_exception: bool
) -> tuple[list[str], Indices, Indices, Floats]:
    """The tags, and each reading's tag, row and value. By exception, NULL says that nothing has changed."""
    matches = filter(None, map(_QUALITY_OF.fullmatch, columns))
    qualities = {match[1]: match[0] for match in matches if match[1] in columns}
    tags = [name for name in names if name.lower() not in {"time", "quality", *qualities.values()}]
    values = np.empty((len(tags), len(bad)))
    given = np.ones(values.shape, np.bool_)
    for at, key in enumerate(map(str.lower, tags)):
        is_bad = bad | _bad(options, columns[qualities[key]]) if key in qualities else bad
        values[at] = np.where(is_bad, np.nan, _numbers(columns[key]))
        if by_exception:
            given[at] = is_bad | np.array([cell is not None for cell in columns[key]], np.bool_)
    tag_of, row_of = given.nonzero()
    return tags, tag_of, row_of, values[given]


def _as_wanted(found: Sequence[str], wanted: Names | None) -> tuple[Names, Indices]:
    """The tags, and each name's position among them or −1. Databases change the case of names."""
    tags = tuple(dict.fromkeys(found)) if wanted is None else wanted
    exact = {tag: at for at, tag in enumerate(tags)}
    present = set(found)
    folded = {tag.lower(): at for tag, at in exact.items() if tag not in present}
    return tags, np.array([exact.get(name, folded.get(name.lower(), -1)) for name in found], np.intp)


def _numbers(cells: Sequence[Any]) -> Floats:
    try:
        values = np.array(cells, np.float64)  # NULL becomes NaN
    except (TypeError, ValueError):
        values = np.array([_number(cell) for cell in cells], np.float64)
    return np.where(np.isfinite(values), values, np.nan)


def _number(cell: Any) -> float:
    if isinstance(cell, bytes) and len(cell) == 1:  # MySQL's BIT
        return cell[0]
    return as_number(cell)


def _bad(options: Options, qualities: Sequence[Any]) -> Flags:
    verdicts = {cell: not _is_good(cell, options.good_quality) for cell in set(qualities)}
    return np.array([verdicts[cell] for cell in qualities], np.bool_)


def _is_good(quality: Any, good_code: int | None) -> bool:
    if quality is None or isinstance(quality, bool):
        return quality is not False
    if (code := parse_code(text := str(quality).strip())) is None:
        return is_good(text)
    if good_code is None:
        raise InvalidError(
            f"A quality column holds codes such as {code}, whose meaning differs between historians. "
            "Set `good_quality` to the code that means good: 192 for OPC DA, 0 for OPC UA."
        )
    return is_good_code(code, good_code)
