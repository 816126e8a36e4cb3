"""Where a series of samples breaks off and starts again."""

import numpy as np

from eigenwatch.tables.table import Flags, Times

GAP = 10  # sample periods


def follows_gap(steps: Times, period: int | None, step_before: int = 0) -> Flags:
    """(n,) True where a row comes `steps` after its predecessor, and that is a gap.

    A long step is no gap when the one before was about as long: a feed slower than the training data would
    otherwise restart the on-delay at every sample, and could never alarm.
    """
    if period is None:
        return np.zeros(len(steps), np.bool_)
    long: Flags = steps > GAP * period
    if long.any():
        long &= steps > 2 * np.concatenate([[step_before], steps[:-1]])
    return long
