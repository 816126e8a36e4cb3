"""On-delay and off-delay over whole arrays."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from eigenwatch.domain.policy import Policy
from eigenwatch.domain.streaks import latch, streaks
from eigenwatch.domain.table import Flags


class Marks(NamedTuple):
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


def apply_delays(rows: Marks, policy: Policy, before: Delays) -> tuple[Flags, NDArray[np.int64], Delays]:
    """Per row, whether it is in alarm and its streak of exceedances; and the counters after the last."""
    exceeded = rows.exceeded & ~rows.suppressed
    restarts = rows.after_gap | rows.suppressed
    over = streaks(exceeded, restarts | (rows.scored & ~exceeded), before.exceeded)
    under = streaks(rows.calm, restarts | (rows.scored & ~rows.calm), before.calm)
    raises = exceeded & (over >= policy.on_delay)
    clears = rows.suppressed | (rows.calm & (under >= policy.off_delay))
    in_alarm = latch(raises, clears, before.in_alarm)
    return in_alarm, over, Delays(bool(in_alarm[-1]), int(over[-1]), int(under[-1]))
