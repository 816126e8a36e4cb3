"""Reading stored samples and scores back."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names
from eigenwatch.domain.scored import AFTER_GAP, LATE, NO_ROWS, Scored, concatenate
from eigenwatch.domain.span import Span
from eigenwatch.domain.table import Indices, Times
from eigenwatch.storage import chunks
from eigenwatch.storage.chunks import Part
from eigenwatch.storage.database import Connection
from eigenwatch.tables.limits import check_shape

MOST_VALUES = 5_000_000  # to read as one stretch


class StoredRows(NamedTuple):
    """One monitor's rows, as the stream looks back at them: in the order in which they were stored."""

    connect: Callable[[], Connection]
    monitor_id: int

    def at(self, times: Times, tags: Names = ()) -> Scored:
        """Those that have one of these ascending times."""
        if not len(times):
            return NO_ROWS
        db = self.connect()
        ids = chunks.extents(db, self.monitor_id, int(times[0]), int(times[-1])).holding(times)
        read = chunks.read(db, ids, "values", tags)
        return _joined(chunk.take(np.isin(chunk.times, times)) for chunk in read)

    def around(self, times: Times, reach: int, tags: Names) -> Scored:
        """Those among the times and `reach` to each side; if the times lie far apart, just the nearest."""
        db, first, last = self.connect(), int(times[0]), int(times[-1])
        among = chunks.extents(db, self.monitor_id, first, last)
        ids = among.ids if among.rows.sum() * len(tags) <= MOST_VALUES else among.holding(times)
        ids = np.append(ids, chunks.beside(db, self.monitor_id, first, last, reach))
        return _joined(chunks.read(db, ids, tags=tags))


def page(
    db: Connection, monitor_id: int, span: Span, limit: int, part: Part, tags: Names = ()
) -> tuple[Scored, int | None]:
    """The span's first `limit` rows in time order, of all runs, and the time at which the next page starts.

    Rows of one time are never parted, so a page can be a little longer.
    """
    extents = chunks.extents(db, monitor_id, *span)
    # Read no further than to where whole chunks alone fill the page.
    filled = np.searchsorted(np.cumsum(extents.rows * (extents.first >= span.start)), limit, "right")
    end = min(span.end, int(extents.last[filled])) if filled < len(extents.ids) else span.end
    read = chunks.read(db, extents.ids[extents.first <= end], part, tags)
    rows = _joined(read).between(span.start, end)
    if len(rows) <= limit:
        return rows, None
    count = int(np.searchsorted(rows.times, rows.times[limit - 1], "right"))
    more = count < len(rows) or (extents.last[-1] > end and end < span.end)
    return rows.take(slice(count)), int(rows.times[count - 1]) + 1 if more else None


def latest(db: Connection, monitor_id: int, until: int, rows: int, tags: Names) -> Scored:
    """The chunks with the last `rows` rows up to a time."""
    holding = chunks.extents(db, monitor_id, until, until).ids
    ids = np.union1d(holding, chunks.beside(db, monitor_id, until, clock.END, rows))
    return _joined(chunks.read(db, ids, "values", tags))


def thinned(db: Connection, monitor_id: int, span: Span, points: int, run: int | None) -> Scored:
    """At most `points` rows of scores, with the peaks among them."""
    extents = chunks.extents(db, monitor_id, *span)
    inside = (extents.first >= span.start) & (extents.last <= span.end)
    # A chunk's own peaks will do if they are finer than the points asked for.
    by_peaks = inside & ~extents.overlapping & (extents.rows[inside].sum() > points * chunks.ROWS_PER_PEAK)
    parts = [
        *chunks.read(db, extents.ids[by_peaks], "peaks"),
        *chunks.read(db, extents.ids[~by_peaks], "scores"),
    ]
    return concatenate(parts).between(*span).of_run(run).thinned(points)


def excerpts(db: Connection, ids: Times, times: Times, lags: int | None, tags: Names) -> Iterator[Scored]:
    """From these chunks, the rows at the ascending `times`, each after the `lags` rows before it.

    The excerpts of many chunks come joined, each marked as following a gap. A chunk comes whole and by itself
    if `lags` is None, or if its rows were not scored in succession.
    """
    is_whole = True  # of the chunk that was read last

    def pick(chunk: Scored) -> Indices | None:
        nonlocal is_whole
        has_reset = chunk.runs is not None and chunk.runs.min() < chunk.runs.max()
        is_whole = lags is None or has_reset or bool(np.count_nonzero(chunk.verdicts & LATE))
        if lags is None or is_whole:
            return None
        own = times[times.searchsorted(chunk.times[0]) : times.searchsorted(chunk.times[-1], "right")]
        wanted = np.zeros(len(chunk), np.bool_)
        wanted[np.maximum(chunk.times.searchsorted(own)[:, None] - np.arange(lags + 1), 0)] = True
        return wanted.nonzero()[0]

    waiting, cells = list[Scored](), 0
    for rows in chunks.read(db, ids, tags=tags, pick=pick):
        if is_whole:
            yield rows
            continue
        rows.verdicts[:1] |= AFTER_GAP
        waiting.append(rows)
        if (cells := cells + rows.values.size) > chunks.MOST_VALUES:
            yield concatenate(waiting)
            waiting, cells = [], 0
    yield concatenate(waiting)


def _joined(parts: Iterable[Scored]) -> Scored:
    """Refused before the rows are spread under all their tags, which may differ from chunk to chunk."""
    read, rows, tags = [], 0, set[str]()
    for part in parts:
        read.append(part)
        rows += len(part)
        tags.update(part.tags)
        check_shape(rows, len(tags))
    return concatenate(read)
