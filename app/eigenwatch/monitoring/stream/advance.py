"""The one path for samples: (watch, state, batch) → scores, findings and the next state.

It gives the same result however an ordered stream is cut. What goes from row to row is counted in compiled
loops. It writes nothing, and reads stored rows only through a `Historian`.
"""

from typing import Protocol

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from eigenwatch.domain.columns import Names, has_all, select_columns
from eigenwatch.domain.compiling import Matrix, compiled
from eigenwatch.domain.lifecycle import Finding
from eigenwatch.domain.rows import Rows
from eigenwatch.domain.scored import NO_ROWS, Scored, concatenate
from eigenwatch.domain.table import Times
from eigenwatch.monitoring.stream.late import judge, reach
from eigenwatch.monitoring.stream.scoring import score_live
from eigenwatch.monitoring.stream.state import StreamState
from eigenwatch.monitoring.stream.triage import Triage, answer, triage
from eigenwatch.monitoring.stream.waiting import heard_from, release
from eigenwatch.monitoring.watch.grid import Held
from eigenwatch.monitoring.watch.watch import Watch

Counts = dict[str, int]

NOTHING = Rows(np.empty(0, np.int64), (), np.empty((0, 0)))
FORGETTING = 0.9  # of the time by which a collector has trailed, with each batch that trails less


class Historian(Protocol):
    """A monitor's stored rows, in the order in which they were stored, under these tags. Times ascend."""

    def at(self, times: Times, tags: Names) -> Scored:
        """Those that have one of the times."""

    def around(self, times: Times, reach: int, tags: Names) -> Scored:
        """Those among the times, and at least `reach` before and after them."""


class Outcome(Struct, frozen=True):
    answer: Scored  # for the caller, in the order of the batch
    live: Scored  # to store
    late: Scored  # to store
    duplicates: int
    findings: list[Finding]
    state: StreamState

    @property
    def pending(self) -> int:
        return len(self.state.pending or ())

    @property
    def counts(self) -> Counts:
        return {
            "accepted": len(self.live.times),
            "duplicate": self.duplicates,
            "late": len(self.late.times),
            "pending": self.pending,
            "unscorable": _count_unscorable(self.answer.scores),
        }


@compiled
def _count_unscorable(scores: Matrix) -> int:
    count = 0
    for t2 in scores[:, 0]:
        count += np.isnan(t2)
    return count


def advance(
    watch: Watch,
    state: StreamState,
    batch: Rows,
    *,
    timed: bool = True,
    final: bool = False,
    past: Historian | None = None,
) -> Outcome:
    """Score a batch.

    Args:
        timed: False if the times are stamps of arrival, which form no gaps and no partial rows.
        final: nothing will follow, so partial rows need not wait.
        past: the stored rows; left out where none can be as new as the batch.
    """
    grid = watch.profile.grid if timed else None
    if grid:
        batch = grid.snap(batch)
    if not past and (not grid or grid.one_reading) and _follows_on(watch, state, batch):
        live, findings, state = _score(watch, state, batch, timed)
        return Outcome(live, live, NO_ROWS, 0, findings, state)

    parts = triage(batch, state, grid, past.at(np.unique(batch.times), batch.tags) if past else NO_ROWS)
    trailing = _trailing(watch, state, batch, parts)
    ready, silence = release(watch, parts.live, heard_from(state.silence, parts.late), trailing)
    if final or not timed:
        ready = len(parts.live)
    pending = parts.live.take(np.arange(ready, len(parts.live))).narrowed() or None
    state = replace(state, pending=pending, silence=silence, trailing=trailing)

    live, findings, state = _score(watch, state, parts.live.take(slice(ready)), timed)
    late = NO_ROWS
    if len(parts.late):
        stored = past.around(parts.late.times, reach(watch), watch.tags) if past else NO_ROWS
        late, late_findings, state = judge(
            watch, state, parts.late, concatenate([stored.of_run(state.run), live])
        )
        findings += late_findings
    return Outcome(answer(batch, parts, live, late), live, late, len(parts.duplicates), findings, state)


def _score(
    watch: Watch, state: StreamState, rows: Rows, timed: bool
) -> tuple[Scored, list[Finding], StreamState]:
    if timed and watch.profile.grid and len(rows):
        rows, held = watch.profile.grid.hold(rows, state.newest, state.held or Held(), state.by_exception)
        state = replace(state, held=held)
    return score_live(watch, state, rows, timed)


def _trailing(watch: Watch, state: StreamState, batch: Rows, parts: Triage) -> int:
    """How far one collector is behind another, as seen where it adds tags to rows that the other began."""
    begun = {*parts.stored.times.tolist(), *(state.pending or NOTHING).times.tolist()}
    new = np.concatenate([parts.live_from, parts.late_from])
    if state.latest is None or begun.isdisjoint(batch.times[new].tolist()):
        return state.trailing
    is_whole = select_columns(batch.mentions(new), batch.tags, watch.awaited, False).all(axis=1)
    if not (shared := begun.intersection(batch.times[new[~is_whole]].tolist())):
        return state.trailing
    return max(state.latest - int(min(shared)), int(FORGETTING * state.trailing))


def _follows_on(watch: Watch, state: StreamState, batch: Rows) -> bool:
    """The usual case: whole rows, in order, with nothing waiting before them."""
    whole = batch.delivered is None and has_all(batch.tags, watch.awaited)
    return whole and not (state.pending or state.silence) and batch.ascending(after=state.newest)
