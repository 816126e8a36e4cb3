"""Looks at stored samples through a model: which tags are to blame, and what each should have read."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from eigenwatch.columns import listed, select_columns
from eigenwatch.errors import InvalidError
from eigenwatch.monitoring.history import reading
from eigenwatch.monitoring.history.reading import Span
from eigenwatch.monitoring.monitor import with_version
from eigenwatch.monitoring.store import Store
from eigenwatch.monitoring.stream.evidence import contributions, weigh
from eigenwatch.monitoring.stream.scoring import in_service
from eigenwatch.monitoring.stream.watch import Watch
from eigenwatch.storage import chunks
from eigenwatch.storage.database import Connection
from eigenwatch.storage.scored import AFTER_GAP, EXCEEDED, NO_ROWS, Scored, concatenate
from eigenwatch.tables.table import Floats

LEAD_IN = 500  # rows before a span, to fill the model's lags and smoothers
MOST_VALUES = 5_000_000  # to read as one run; a longer span is read a chunk at a time
BLAMED_ROWS = 2000


class Explained(NamedTuple):
    watch: Watch
    rows: Scored
    shares: Floats  # (n, m), over the model's tags
    expected: Floats


def blame(store: Store, name: str, span: Span, version: int | None, count: int) -> dict[str, Any]:
    """The tags' shares over the span's rows that exceeded, or over all its rows if none did."""
    watch, rows, shares, expected = _explain(store, name, span, version, BLAMED_ROWS)
    counted = shares.any(axis=1)
    if (exceeded := counted & rows.has(EXCEEDED)).any():
        counted = exceeded
    blamed = []
    if counted.any():
        evidence = weigh(None, shares[counted], in_service(watch, rows)[counted], expected[counted])
        blamed = contributions(watch, evidence, count)
    return {
        "monitor": name,
        "version": watch.version,
        "rows": int(counted.sum()),
        "exceeded": bool(exceeded.any()),
        "contributions": blamed,
    }


class Trend(NamedTuple):
    watch: Watch
    rows: Scored
    values: Floats  # (n,)
    expected: Floats  # NaN for a tag that the model does not use


def trend(store: Store, name: str, tag: str, span: Span, version: int | None, points: int) -> Trend:
    watch, rows, shares, expected = _explain(store, name, span, version, points)
    if tag not in watch.known_tags and tag not in rows.tags:
        raise InvalidError(f"There is no tag {tag}; the monitor's tags are {listed(watch.profile.tags)}.")
    expected[~shares.any(axis=1)] = np.nan
    values = select_columns(rows.values, rows.tags, (tag,))
    return Trend(watch, rows, values.ravel(), select_columns(expected, watch.model.tags, (tag,)).ravel())


def _explain(store: Store, name: str, span: Span, version: int | None, points: int) -> Explained:
    """At most `points` rows, those of the scores' peaks; by default with the model that scored the last."""
    with store.read() as db:
        monitor = store.monitor(db, name)
        points = min(points, MOST_VALUES // len(monitor.watch.profile.tags))
        picked = reading.thinned(db, monitor.id, span, points)
        watch = with_version(
            db, monitor, version or (int(picked.versions[-1]) if len(picked) else None)
        ).watch
        nothing = np.empty((0, len(watch.model.tags)))
        parts, shares, expected = [NO_ROWS], [nothing], [nothing]
        for run in _runs(db, monitor.id, picked, MOST_VALUES // len(watch.profile.tags)):
            at = np.flatnonzero(np.isin(run.times, picked.times))
            explanation = watch.model.explain(in_service(watch, run), None, run.has(AFTER_GAP), at)
            parts.append(run.take(at))
            shares.append(explanation.share)
            expected.append(explanation.expected)
    rows = concatenate(parts)
    order = np.argsort(rows.times, kind="stable")
    rows = rows.take(order)
    rows.verdicts[:] |= picked.verdicts[np.searchsorted(picked.times, rows.times)] & AFTER_GAP
    return Explained(watch, rows, np.concatenate(shares)[order], np.concatenate(expected)[order])


def _runs(db: Connection, monitor_id: int, picked: Scored, most_rows: int) -> Iterator[Scored]:
    """Stretches of consecutive rows that hold the picked ones."""
    if not len(picked):
        return
    first, last = int(picked.times[0]), int(picked.times[-1])
    extents = chunks.extents(db, monitor_id, first, last)
    if extents.rows.sum() > most_rows:
        yield from chunks.read(db, extents.holding(picked.times))
        return
    ids = np.union1d(extents.ids, chunks.leading_up_to(db, monitor_id, first, LEAD_IN))
    rows = concatenate(list(chunks.read(db, ids))).between(*Span(end=last))
    yield rows.take(slice(max(0, int(np.searchsorted(rows.times, first)) - LEAD_IN), None))
