"""Looks at stored samples through a model: which tags are to blame, and what each should have read.

A row is explained as it was scored: by its own model, after the rows of its own run, against the mode and
the baseline of its time, and without the readings that were withheld then. So no later change of policy or
model alters the account of the past.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from eigenwatch.domain.columns import Names, listed, select_columns, union
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.rows import Rows
from eigenwatch.domain.scored import AFTER_GAP, EXCEEDED, LATE, NO_ROWS, Scored, concatenate
from eigenwatch.domain.span import Span
from eigenwatch.domain.table import Flags, Floats, Indices
from eigenwatch.monitoring.history import retrieval
from eigenwatch.monitoring.history.retrieval import MOST_VALUES, StoredRows
from eigenwatch.monitoring.monitor import with_version
from eigenwatch.monitoring.store import Store
from eigenwatch.monitoring.stream.judging.evidence import contributions, weigh
from eigenwatch.monitoring.stream.late import WARM_UP, among
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch.storage import chunks
from eigenwatch.storage.database import Connection
from eigenwatch_models import Reference

BLAMED_ROWS = 2000


class Explained(NamedTuple):
    watches: dict[int, Watch]  # by version, the newest last
    tags: Names  # of all their models
    rows: Scored  # with the version that explained each
    shares: Floats  # (n, len(tags))
    expected: Floats
    is_foreign: bool  # whether the rows' stored modes and baseline are another version's

    def watch_of(self, rows: Flags | slice) -> Watch:
        """That of the last of these rows."""
        versions = self.rows.versions[rows]
        return self.watches[int(versions[-1]) if len(versions) else max(self.watches)]


def blame(
    store: Store, name: str, span: Span, run: int | None, version: int | None, count: int
) -> dict[str, Any]:
    """The tags' shares over the span's rows that exceeded, or over all its rows if none did."""
    explained = _explain(store, name, span, run, version, BLAMED_ROWS)
    watches, tags, rows, shares, expected, _ = explained
    counted = shares.sum(axis=1) > 0
    if (exceeded := counted & rows.has(EXCEEDED)).any():
        counted = exceeded
    blamed = []
    if counted.any():
        values = select_columns(rows.values[counted], rows.tags, tags)
        units = {tag: watch.profile.unit(tag) for watch in watches.values() for tag in watch.model.tags}
        blamed = contributions(
            weigh(None, shares[counted], values, expected[counted]), tags, units.get, count
        )
    return {
        "monitor": name,
        "version": explained.watch_of(counted).version,
        "rows": int(counted.sum()),
        "exceeded": bool(exceeded.any()),
        "contributions": blamed,
    }


class Trend(NamedTuple):
    watch: Watch
    rows: Scored
    values: Floats  # (n,)
    expected: Floats  # NaN for a tag that the model does not use
    baseline: Floats  # NaN where the model has none that moves
    trained: Floats  # the baseline's level in training


def trend(
    store: Store, name: str, tag: str, span: Span, run: int | None, version: int | None, points: int
) -> Trend:
    explained = _explain(store, name, span, run, version, points, tag)
    watches, tags, rows, shares, expected, _ = explained
    watch, values = explained.watch_of(slice(None)), select_columns(rows.values, rows.tags, (tag,)).ravel()
    if np.isnan(values).all() and not any(tag in each.known_tags for each in watches.values()):
        raise InvalidError(f"There is no tag {tag}; the monitor's tags are {listed(watch.profile.tags)}.")
    expected[~shares.any(axis=1)] = np.nan
    baseline, trained = _levels(explained, tag)
    return Trend(watch, rows, values, select_columns(expected, tags, (tag,)).ravel(), baseline, trained)


def _levels(explained: Explained, tag: str) -> Floats:
    """(2, n): the tag's baseline and its trained level, in each row's mode."""
    levels = np.full((2, len(explained.rows)), np.nan)
    for version, watch in explained.watches.items():
        model, own = watch.model, explained.rows.versions == version
        if tag in model.tags and model.card.get("baseline_half_life") and not explained.is_foreign:
            rows = explained.rows.take(own)
            found = model.baseline(rows.mode_numbers.astype(np.intp), rows.offsets_of(model.columns))
            levels[:, own] = found[:, :, model.tags.index(tag)]
    return levels


def _explain(
    store: Store, name: str, span: Span, run: int | None, version: int | None, points: int, *also: str
) -> Explained:
    """At most `points` rows, those of the scores' peaks, with the values of the models' tags and `also`."""
    with store.read() as db:
        monitor = store.monitor(db, name)
        points = min(points, MOST_VALUES // len(monitor.watch.profile.tags))
        picked = retrieval.thinned(db, monitor.id, span, points, run)
        versions = [version] if version else np.unique(picked.versions).tolist() or [monitor.watch.version]
        watches = {number: with_version(db, monitor, number).watch for number in versions}
        tags = union([watch.model.tags for watch in watches.values()])
        is_foreign = bool(version and np.any(picked.versions != version))  # so it must score them itself
        nothing = np.empty((0, len(tags)))
        parts, shares, expected = [NO_ROWS], [nothing], [nothing]
        lags = None if is_foreign else _lags(watches.values())
        for stored in _stretches(db, monitor.id, picked, union([tags, also]), lags):
            if is_foreign:
                stored = replace(stored, versions=np.full_like(stored.versions, version))
            for rows, at in _as_scored(stored, picked):
                model = watches[int(rows.versions[at[0]])].model
                offsets = None if rows.offsets is None else rows.offsets_of(model.columns)
                reference = None if is_foreign else Reference(0, rows.mode_numbers.astype(np.intp), offsets)
                explanation = model.explain(rows.as_seen(model.tags), None, rows.restarts, at, reference)
                parts.append(rows.take(at))
                shares.append(select_columns(explanation.share, model.tags, tags, 0.0))
                expected.append(select_columns(explanation.expected, model.tags, tags))
    rows = concatenate(parts)
    order = np.argsort(rows.times, kind="stable")
    rows = rows.take(order)
    rows.verdicts[:] &= ~AFTER_GAP
    rows.verdicts[:] |= picked.verdicts[np.searchsorted(picked.times, rows.times)] & AFTER_GAP
    return Explained(
        watches, tags, rows, np.concatenate(shares)[order], np.concatenate(expected)[order], is_foreign
    )


def _lags(watches: Iterable[Watch]) -> int | None:
    """How many earlier rows a row's explanation rests on; None if a context's fading memory adds to them."""
    models = [watch.model for watch in watches]
    return None if any(model.card.get("context") for model in models) else max(model.lags for model in models)


def _stretches(
    db: Connection, monitor_id: int, picked: Scored, tags: Names, lags: int | None
) -> Iterator[Scored]:
    """Stored rows that hold the picked ones: all together with their lead-in, or out of each chunk."""
    if not len(picked):
        return
    extents = chunks.extents(db, monitor_id, int(picked.times[0]), int(picked.times[-1]))
    if extents.rows.sum() * len(tags) > MOST_VALUES:
        yield from retrieval.excerpts(db, extents.holding(picked.times), picked.times, lags, tags)
    else:
        yield StoredRows(lambda: db, monitor_id).around(picked.times, WARM_UP, tags)


def _as_scored(stored: Scored, picked: Scored) -> Iterator[tuple[Scored, Indices]]:
    """Ascending rows that one model saw in succession, and where the picked ones are among them."""
    for run in np.unique(picked.run_numbers).tolist():
        rows, times = stored.of_run(run), picked.of_run(run).times
        live = rows.take(~rows.has(LATE)).between(*Span())
        edges = np.flatnonzero(np.diff(live.versions, prepend=0, append=0)).tolist()
        for scored in (live.take(slice(a, b)) for a, b in pairwise(edges)):
            if len(at := np.flatnonzero(np.isin(scored.times, times))):
                yield scored, at
        late = rows.take(rows.has(LATE) & np.isin(rows.times, times)).between(*Span())
        for version in np.unique(late.versions).tolist():
            yield _among(late.take(late.versions == version), rows)


def _among(late: Scored, neighbours: Scored) -> tuple[Scored, Indices]:
    """Late rows were scored in their place, and whole. The others here only lend their values."""
    rows, is_late = among(Rows(late.times, late.tags, late.values), neighbours, late.tags)
    own = late.take(np.maximum(np.cumsum(is_late) - 1, 0))
    led_into = late.take(np.minimum(np.cumsum(is_late) - is_late, len(late) - 1))
    own = replace(own, times=rows.times, values=rows.values, offsets=led_into.offsets)
    return own, np.flatnonzero(is_late)
