"""Partial rows wait for their other tags, until they are complete or the stream has moved on."""

import numpy as np

from eigenwatch.domain import clock
from eigenwatch.domain.columns import select_columns
from eigenwatch.domain.compiling import FlagMatrix, UpdatedIntegers, compiled
from eigenwatch.domain.rows import Rows
from eigenwatch.monitoring.watch.watch import Watch

STOPPED = 2  # rows completed without a tag, after which it is no longer waited for
MOST_WAITING, MOST_WAITING_VALUES = 5000, 2_500_000  # rows, and cells; they are rewritten with every batch

Silence = dict[str, int]  # tag → how many completed rows in a row have lacked it, up to STOPPED


def release(watch: Watch, rows: Rows, silence: Silence, trailing: int) -> tuple[int, Silence]:
    """How many of the ascending rows are ready to be scored, and the silence after those."""
    if not len(rows):
        return 0, silence
    patience = max(1, round(watch.policy.max_wait * clock.SECOND), 3 * trailing)
    room = max(1, min(MOST_WAITING, MOST_WAITING_VALUES // len(rows.tags)))
    overdue = max(int(rows.times.searchsorted(rows.times[-1] - patience, "right")), len(rows) - room)
    grid = watch.profile.grid
    if grid and not grid.one_reading:
        return overdue, {}

    has = select_columns(rows.mentions(), rows.tags, watch.awaited, False)
    # A collector sends in order, so a tag that has gone past a row will not come for it.
    passed = has if watch.policy.max_wait else np.logical_or.accumulate(has[::-1])[::-1]

    if grid:
        # A slow tag may report at any time within a slot, so all are waited for.
        return overdue + _complete(passed[overdue:]), {}
    silent = np.array([silence.get(tag, 0) for tag in watch.awaited], np.int64)
    _count_on(silent, has[:overdue])
    waited_for = (silent < STOPPED) | has[overdue:].any(axis=0)
    ready = overdue + _complete(passed[overdue:, waited_for])
    _count_on(silent, has[overdue:ready])
    return ready, {watch.awaited[j]: silent.item(j) for j in silent.nonzero()[0].tolist()}


def heard_from(silence: Silence, rows: Rows) -> Silence:
    """A tag that comes in again, if only late, is waited for again."""
    if not silence:
        return silence
    heard = {rows.tags[j] for j in np.flatnonzero(rows.mentions().any(axis=0))}
    return {tag: count for tag, count in silence.items() if tag not in heard}


@compiled
def _complete(has: FlagMatrix) -> int:
    """How many rows at the start have every tag."""
    for row in range(len(has)):
        for j in range(has.shape[1]):
            if not has[row, j]:
                return row
    return len(has)


@compiled
def _count_on(silent: UpdatedIntegers, has: FlagMatrix) -> None:
    for row in range(max(0, len(has) - STOPPED), len(has)):
        for j in range(len(silent)):
            silent[j] = 0 if has[row, j] else min(silent[j] + 1, STOPPED)
