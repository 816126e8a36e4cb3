"""Counters and latches over whole arrays."""

import numpy as np
from numpy.typing import NDArray

from eigenwatch.domain.table import Flags


def streaks(
    counted: Flags | NDArray[np.int64], restarts: Flags, carried: int | NDArray[np.int64]
) -> NDArray[np.int64]:
    """Down each column, the sum of `counted` since the last restart, that row included."""
    total = np.cumsum(counted, axis=0, dtype=np.int64)
    return total - np.maximum.accumulate(np.where(restarts, total - counted, -carried))


def latch(on: Flags, off: Flags, initially: bool) -> Flags:
    """(n,) True from each `on` row until the next `off` row."""
    last_switch = np.maximum.accumulate(np.where(on | off, np.arange(len(on)), -1))
    return np.where(last_switch < 0, initially, on[last_switch])
