"""History as callers ask for it: a page at a time, or thinned for a chart."""

from typing import NamedTuple

import numpy as np

from eigenwatch.domain.columns import select_columns
from eigenwatch.domain.rows import Rows, stack
from eigenwatch.domain.scored import Scored
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.history import retrieval
from eigenwatch.monitoring.history.retrieval import StoredRows
from eigenwatch.monitoring.monitor import find_row
from eigenwatch.monitoring.store import Store
from eigenwatch.storage import versions

MOST_VALUES = 10_000_000  # in a page of samples


class ScoreChart(NamedTuple):
    rows: Scored
    resume: int | None  # where the next page starts
    active_version: int
    limits: dict[int, dict[str, float]]  # by version


def scores(
    store: Store, name: str, span: Span, limit: int, points: int | None, run: int | None
) -> ScoreChart:
    with store.read() as db:
        row = find_row(db, name)
        if points is None:
            rows, resume = retrieval.page(db, row.id, span, limit, "scores")
        else:
            rows, resume = retrieval.thinned(db, row.id, span, points, run), None
        limits = {version: headline["limits"] for version, headline in versions.models.headlines(db, row.id)}
    return ScoreChart(rows.of_run(run), resume, row.active_version or 0, limits)


def samples(
    store: Store,
    name: str,
    span: Span,
    limit: int,
    points: int | None,
    run: int | None,
    tags: tuple[str, ...],
) -> tuple[Rows, int | None]:
    """The rows, and where the next page starts. With `points`, the rows at which the scores peak."""
    with store.read() as db:
        monitor = store.monitor(db, name)
        most = max(1, MOST_VALUES // max(len(monitor.watch.profile.tags), len(tags)))
        if points is None:
            found, resume = retrieval.page(db, monitor.id, span, min(limit, most), "values", tags)
        else:
            peaks = retrieval.thinned(db, monitor.id, span, min(points, most), run)
            found, resume = StoredRows(lambda: db, monitor.id).at(peaks.times, tags).between(*span), None
    found = found.of_run(run)
    rows = Rows(found.times, found.tags, found.values)
    if (
        (pending := monitor.state.pending)
        and resume is None
        and points is None
        and run in (None, monitor.state.run)
    ):
        rows = stack([rows, pending.take((pending.times >= span.start) & (pending.times <= span.end))])
        rows = rows.take(np.argsort(rows.times, kind="stable"))
    tags = tags or rows.tags
    return Rows(rows.times, tags, select_columns(rows.values, rows.tags, tags)), resume
