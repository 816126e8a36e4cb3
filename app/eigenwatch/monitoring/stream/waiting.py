"""Partial rows wait for their other tags, until they are complete or the stream has moved on."""

import numpy as np
from numpy.typing import NDArray

from eigenwatch.domain import clock
from eigenwatch.domain.columns import select_columns
from eigenwatch.domain.rows import Rows
from eigenwatch.domain.table import Flags
from eigenwatch.monitoring.watch.watch import Watch

STOPPED = 2  # rows completed without a tag, after which it is no longer waited for
MOST_WAITING, MOST_WAITING_VALUES = 5000, 2_500_000  # rows, and cells; they are rewritten with every batch

Silence = dict[str, int]  # tag → how many completed rows in a row have lacked it, up to STOPPED


def release(watch: Watch, rows: Rows, silence: Silence, trailing: int) -> tuple[int, Silence]:
    """How many of the ascending rows are ready to be scored, and the silence after those."""
    if not len(rows):
        return 0, silence
    has = select_columns(rows.mentions(), rows.tags, watch.awaited, False)
    patience = max(1, round(watch.policy.max_wait * clock.SECOND), 3 * trailing)
    room = max(1, min(MOST_WAITING, MOST_WAITING_VALUES // len(rows.tags)))
    overdue = max(int(np.searchsorted(rows.times, rows.times[-1] - patience, "right")), len(rows) - room)

    # A collector sends in order, so a tag that has gone past a row will not come for it.
    passed = has if watch.policy.max_wait else np.logical_or.accumulate(has[::-1])[::-1]

    if grid := watch.profile.grid:
        # A slow tag may report at any time within a slot, so all are waited for.
        return overdue + (_complete(passed[overdue:]) if grid.one_reading else 0), {}
    silent = _count_on(np.array([silence.get(tag, 0) for tag in watch.awaited]), has[:overdue])
    waited_for = (silent < STOPPED) | has[overdue:].any(axis=0)
    ready = overdue + _complete(passed[overdue:, waited_for])
    silent = _count_on(silent, has[overdue:ready])
    return ready, {watch.awaited[j]: int(silent[j]) for j in np.flatnonzero(silent)}


def heard_from(silence: Silence, rows: Rows) -> Silence:
    """A tag that comes in again, if only late, is waited for again."""
    heard = {rows.tags[j] for j in np.flatnonzero(rows.mentions().any(axis=0))}
    return {tag: count for tag, count in silence.items() if tag not in heard}


def _complete(has: Flags) -> int:
    """How many rows at the start have every tag."""
    return int(np.argmin(np.append(has.all(axis=1), False)))


def _count_on(silent: NDArray[np.int64], has: Flags) -> NDArray[np.int64]:
    for row in has[-STOPPED:]:
        silent = np.where(row, 0, np.minimum(silent + 1, STOPPED))
    return silent
