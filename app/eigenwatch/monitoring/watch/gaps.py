"""Where a series of samples breaks off, and whether it keeps its pace."""

import numpy as np

from eigenwatch.domain import clock
from eigenwatch.domain.policy import Policy
from eigenwatch.domain.table import Flags, Times

GAP = 10  # sample periods
OFF_PACE = 0.2  # the share of steps from which a feed is not at its training data's pace
_PACE_MEMORY = 30  # steps


def follows_gap(steps: Times, period: int | None, step_before: int = 0) -> Flags:
    """(n,) True where a row comes `steps` after its predecessor, and that is a gap.

    A long step is no gap when the one before was about as long: a feed slower than the training data would
    otherwise restart the smoothers at every sample.
    """
    if period is None:
        return np.zeros(len(steps), np.bool_)
    long: Flags = steps > np.maximum(GAP * period, 2 * np.concatenate([[step_before], steps[:-1]]))
    return long


def interruptions(gaps: Flags, policy: Policy, unbroken: int) -> tuple[Flags, int]:
    """The gaps that restart the delays, and the number of rows since the last gap, as `unbroken` was before.

    A gap soon after another is part of the feed's rhythm. If those restarted the delays, a feed that comes
    in short bursts could never raise an alarm, or clear one.
    """
    if not np.count_nonzero(gaps):
        return gaps, min(unbroken + len(gaps), clock.END)
    at, interrupted = np.flatnonzero(gaps), gaps.copy()
    interrupted[at] = np.diff(at, prepend=-unbroken) >= 2 * (policy.on_delay + policy.off_delay)
    return interrupted, len(gaps) - int(at[-1])


def off_pace(steps: Times, period: int | None, before: float) -> float:
    """The share of recent steps that are under half the period, or over twice it."""
    if period is None:
        return 0.0
    for step in steps[-4 * _PACE_MEMORY :].tolist():
        before += ((not period <= 2 * step <= 4 * period) - before) / _PACE_MEMORY
    return before if before > 0.001 else 0.0
