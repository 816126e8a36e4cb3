"""Reading stored samples and scores back."""

from typing import NamedTuple

import numpy as np

from eigenwatch import clock
from eigenwatch.storage import chunks
from eigenwatch.storage.chunks import Part
from eigenwatch.storage.database import Connection
from eigenwatch.storage.scored import NO_ROWS, Scored, concatenate
from eigenwatch.tables.table import Times


class Span(NamedTuple):
    """A stretch of time, with both ends in it."""

    start: int = clock.BEGINNING
    end: int = clock.END


def recall(db: Connection, monitor_id: int, times: Times) -> Scored:
    """The stored rows that have one of these ascending times."""
    if not len(times):
        return NO_ROWS
    ids = chunks.extents(db, monitor_id, int(times[0]), int(times[-1])).holding(times)
    return concatenate([chunk.take(np.isin(chunk.times, times)) for chunk in chunks.read(db, ids)])


def page(db: Connection, monitor_id: int, span: Span, limit: int, part: Part) -> tuple[Scored, int | None]:
    """The span's first `limit` rows in time order, and the time at which the next page starts.

    Rows of one time are never parted, so a page can be a little longer.
    """
    extents = chunks.extents(db, monitor_id, *span)
    # Read no further than to where whole chunks alone fill the page.
    filled = np.searchsorted(np.cumsum(extents.rows * (extents.first >= span.start)), limit, "right")
    end = min(span.end, int(extents.last[filled])) if filled < len(extents.ids) else span.end
    read = chunks.read(db, extents.ids[extents.first <= end], part)
    rows = concatenate(list(read)).between(span.start, end)
    if len(rows) <= limit:
        return rows, None
    count = int(np.searchsorted(rows.times, rows.times[limit - 1], "right"))
    more = count < len(rows) or (extents.last[-1] > end and end < span.end)
    return rows.take(slice(count)), int(rows.times[count - 1]) + 1 if more else None


def thinned(db: Connection, monitor_id: int, span: Span, points: int) -> Scored:
    """At most `points` rows of scores, with the peaks among them."""
    extents = chunks.extents(db, monitor_id, *span)
    inside = (extents.first >= span.start) & (extents.last <= span.end)
    # A chunk's own peaks will do if they are finer than the points asked for.
    by_peaks = inside & (extents.rows[inside].sum() > points * chunks.ROWS_PER_PEAK)
    parts = [
        *chunks.read(db, extents.ids[by_peaks], "peaks"),
        *chunks.read(db, extents.ids[~by_peaks], "scores"),
    ]
    return concatenate(parts).between(*span).thinned(points)
