"""The one path for samples: (watch, state, batch) → scores, findings and the next state.

It works on whole arrays, touches no database, and gives the same result however an ordered stream is cut.
"""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from eigenwatch.columns import has_all
from eigenwatch.monitoring.alarms.lifecycle import Finding
from eigenwatch.monitoring.stream.grid import Held
from eigenwatch.monitoring.stream.rows import Rows
from eigenwatch.monitoring.stream.scoring import score_late, score_live
from eigenwatch.monitoring.stream.state import StreamState
from eigenwatch.monitoring.stream.triage import Recall, answer, triage
from eigenwatch.monitoring.stream.waiting import heard_from, release
from eigenwatch.monitoring.stream.watch import Watch
from eigenwatch.storage.scored import NO_ROWS, Scored

NOTHING = Rows(np.empty(0, np.int64), (), np.empty((0, 0)))


class Outcome(NamedTuple):
    answer: Scored  # for the caller, in the order of the batch
    live: Scored  # to store
    late: Scored  # to store
    duplicates: int
    findings: list[Finding]
    state: StreamState

    @property
    def pending(self) -> int:
        return len(self.state.pending or ())


def advance(
    watch: Watch,
    state: StreamState,
    batch: Rows,
    *,
    timed: bool = True,
    final: bool = False,
    recall: Recall | None = None,
) -> Outcome:
    """Score a batch.

    Args:
        timed: False if the times are stamps of arrival, which form no gaps and no partial rows.
        final: nothing will follow, so partial rows need not wait.
        recall: looks up stored rows; left out where there can be none.
    """
    grid = watch.profile.grid if timed else None
    if not (recall or grid) and _follows_on(watch, state, batch):
        live, findings, state = score_live(watch, state, batch, timed)
        return Outcome(live, live, NO_ROWS, 0, findings, state)

    if grid:
        batch = grid.snap(batch)
    parts = triage(batch, state, grid, recall)
    ready, silence = release(watch, parts.live, heard_from(state.silence, parts.late))
    if final or not timed:
        ready = len(parts.live)
    rows, held = parts.live.take(slice(ready)), state.held
    if grid and ready:
        rows, held = grid.hold(rows, state.newest, held or Held())

    live, findings, state = score_live(watch, state, rows, timed)
    late = score_late(watch, parts.late)
    pending = parts.live.take(np.arange(ready, len(parts.live))) or None
    state = replace(state, pending=pending, silence=silence, held=held)
    return Outcome(answer(batch, parts, live, late), live, late, len(parts.duplicates), findings, state)


def _follows_on(watch: Watch, state: StreamState, batch: Rows) -> bool:
    """The usual case: whole rows, in order, with nothing waiting before them."""
    whole = batch.delivered is None and has_all(batch.tags, watch.awaited)
    return whole and not (state.pending or state.silence) and batch.ascending(after=state.newest)
