"""Where a series of samples breaks off, and whether it keeps its pace."""

import numpy as np

from eigenwatch.domain import clock
from eigenwatch.domain.compiling import compiled
from eigenwatch.domain.table import Flags, Times

GAP = 10  # sample periods
OFF_PACE = 0.2  # the share of steps from which a feed is not at its training data's pace
_PACE_MEMORY = 30  # steps


@compiled
def steps_since(newest: int, times: Times, period: int) -> Times:
    """(n,) how long after its predecessor each row comes. A stream's first row is on time."""
    steps = np.empty(len(times), np.int64)
    for row, time in enumerate(times):
        steps[row] = period if newest == clock.BEGINNING else time - newest
        newest = time
    return steps


def follows_gap(steps: Times, period: int | None, step_before: int = 0) -> Flags:
    """(n,) True where a row comes `steps` after its predecessor, and that is a gap.

    A long step is no gap when the one before was about as long: a feed slower than the training data would
    otherwise restart the smoothers at every sample.
    """
    return _longer(steps, GAP * period if period else clock.END, step_before)


@compiled
def _longer(steps: Times, tolerated: int, step_before: int) -> Flags:
    gaps = np.empty(len(steps), np.bool_)
    for row, step in enumerate(steps):
        gaps[row] = step > max(tolerated, 2 * step_before)
        step_before = step
    return gaps


@compiled
def interruptions(gaps: Flags, delays: int, unbroken: int) -> tuple[Flags, int]:
    """The gaps that restart the delays, and the number of rows since the last gap, as `unbroken` was before.

    A gap soon after another, for `delays` of so many rows together, is part of the feed's rhythm. If those
    restarted the delays, a feed that comes in short bursts could never raise an alarm, or clear one.
    """
    interrupted = np.empty(len(gaps), np.bool_)
    for row, gap in enumerate(gaps):
        interrupted[row] = gap and unbroken >= 2 * delays
        unbroken = 1 if gap else min(unbroken + 1, clock.END)
    return interrupted, unbroken


@compiled
def off_pace(steps: Times, period: int, share: float) -> float:
    """The `share` of recent steps that are under half the period, or over twice it, after these."""
    if not period:
        return 0.0
    for step in steps[-4 * _PACE_MEMORY :]:
        share += ((not period <= 2 * step <= 4 * period) - share) / _PACE_MEMORY
    return share if share > 0.001 else 0.0
