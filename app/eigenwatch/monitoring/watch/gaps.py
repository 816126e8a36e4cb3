"""Where a series of samples breaks off, and whether it keeps its pace."""

import numpy as np

from eigenwatch.domain import clock
from eigenwatch.domain.compiling import UpdatedFlags, UpdatedIntegers, compiled
from eigenwatch.domain.table import Flags, Times

GAP = 10  # sample periods
OFF_PACE = 0.2  # the share of steps from which a feed is not at its training data's pace
_PACE_MEMORY = 30  # steps


def follows_gap(steps: Times, period: int | None, step_before: int = 0) -> Flags:
    """(n,) True where a row comes `steps` after its predecessor, and that is a gap."""
    _mark_gaps(steps, period or 0, step_before, gaps := np.empty(len(steps), np.bool_))
    return gaps


@compiled
def _mark_gaps(steps: Times, period: int, step_before: int, gaps: UpdatedFlags) -> None:
    """A long step is no gap when the one before was about as long.

    A feed slower than the training data would otherwise restart the smoothers at every sample.
    """
    for row, step in enumerate(steps):
        gaps[row] = period > 0 and step > max(GAP * period, 2 * step_before)
        step_before = step


@compiled
def mark_interruptions(gaps: Flags, delays: int, unbroken: int, interrupted: UpdatedFlags) -> int:
    """The gaps that restart the delays. Returns the rows since the last gap, as `unbroken` was before.

    A gap soon after another, for `delays` of so many rows together, is part of the feed's rhythm. If those
    restarted the delays, a feed that comes in short bursts could never raise an alarm, or clear one.
    """
    for row, gap in enumerate(gaps):
        interrupted[row] = gap and unbroken >= 2 * delays
        unbroken = 1 if gap else min(unbroken + 1, clock.END)
    return unbroken


@compiled
def _off_pace(steps: Times, period: int, share: float) -> float:
    """The `share` of recent steps that are under half the period, or over twice it, after these."""
    if not period:
        return 0.0
    for step in steps[-4 * _PACE_MEMORY :]:
        share += ((not period <= 2 * step <= 4 * period) - share) / _PACE_MEMORY
    return share if share > 0.001 else 0.0


@compiled
def keep_pace(
    times: Times,
    timed: bool,
    period: int,
    delays: int,
    newest: int,
    step: int,
    unbroken: int,
    off_pace: float,
    steps: UpdatedIntegers,
    gaps: UpdatedFlags,
    interrupted: UpdatedFlags,
) -> tuple[int, int, int, float]:
    """Fills in the last three, (n,) each, and returns the four before them as they are after these rows.

    A stream's first row is on time, and so are all rows that are not `timed`.
    """
    for row, time in enumerate(times):
        steps[row] = (
            (period or clock.SECOND) if not timed else period if newest == clock.BEGINNING else time - newest
        )
        newest = time
    _mark_gaps(steps, period, step, gaps)
    unbroken = mark_interruptions(gaps, delays, unbroken, interrupted)
    return newest, steps[-1], unbroken, _off_pace(steps, period, off_pace)
