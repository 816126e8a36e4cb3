"""On-delay and off-delay over whole arrays."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from eigenwatch.monitoring.stream.policy import Policy
from eigenwatch.tables.table import Flags


class Verdicts(NamedTuple):
    """(n,) each. An unscorable row is neither `scored`, `exceeded` nor `calm`."""

    scored: Flags
    exceeded: Flags
    calm: Flags  # under every limit, by the deadband
    after_gap: Flags
    suppressed: Flags  # may neither raise nor hold an alarm


class Delays(Struct, frozen=True):
    """The counters after a row."""

    in_alarm: bool = False
    exceeded: int = 0
    calm: int = 0


def streaks(counted: Flags, restarts: Flags, carried: int | NDArray[np.int64]) -> NDArray[np.int64]:
    """Down each column, the number of `counted` rows since the last restart, that row included."""
    total = np.cumsum(counted, axis=0, dtype=np.int64)
    return total - np.maximum.accumulate(np.where(restarts, total - counted, -carried))


def latch(on: Flags, off: Flags, initially: bool) -> Flags:
    """(n,) True from each `on` row until the next `off` row."""
    last_switch = np.maximum.accumulate(np.where(on | off, np.arange(len(on)), -1))
    return np.where(last_switch < 0, initially, on[last_switch])


def apply_delays(rows: Verdicts, policy: Policy, before: Delays) -> tuple[Flags, NDArray[np.int64], Delays]:
    """Per row, whether it is in alarm and its streak of exceedances; and the counters after the last."""
    exceeded = rows.exceeded & ~rows.suppressed
    restarts = rows.after_gap | rows.suppressed
    over = streaks(exceeded, restarts | (rows.scored & ~exceeded), before.exceeded)
    under = streaks(rows.calm, restarts | (rows.scored & ~rows.calm), before.calm)
    raises = exceeded & (over >= policy.on_delay)
    clears = rows.suppressed | (rows.calm & (under >= policy.off_delay))
    in_alarm = latch(raises, clears, before.in_alarm)
    return in_alarm, over, Delays(bool(in_alarm[-1]), int(over[-1]), int(under[-1]))
