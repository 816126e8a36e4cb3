"""On-delay and off-delay over whole arrays."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from eigenwatch.domain.policy import Policy
from eigenwatch.domain.streaks import latch, streaks
from eigenwatch.domain.table import Flags, Floats
from eigenwatch_models.limits.calibration import ON_DELAY

WHOLE = 1000


class Marks(NamedTuple):
    """(n,) each. An unscorable row is neither `scored`, `exceeded` nor `calm`."""

    scored: Flags
    exceeded: Flags
    calm: Flags  # under every limit, by the deadband
    after_gap: Flags
    suppressed: Flags  # may neither raise nor hold an alarm
    severity: Floats | None = None  # how much of a row each exceedance counts for; by default a whole one


class Delays(Struct, frozen=True):
    """The counters after a row."""

    in_alarm: bool = False
    exceeded: int = 0
    calm: int = 0
    severity: int = 0  # of the exceedances, in WHOLE to a row


def apply_delays(rows: Marks, policy: Policy, before: Delays) -> tuple[Flags, NDArray[np.int64], Delays]:
    """Per row, whether it is in alarm and its streak of exceedances; and the counters after the last."""
    exceeded = rows.exceeded & ~rows.suppressed
    restarts = rows.after_gap | rows.suppressed
    over = streaks(exceeded, restarts | (rows.scored & ~exceeded), before.exceeded)
    under = streaks(rows.calm, restarts | (rows.scored & ~rows.calm), before.calm)
    weighed = over * WHOLE
    if rows.severity is not None and policy.on_delay >= ON_DELAY:  # a shorter delay asks for every excess
        weights = np.ceil(rows.severity * exceeded * WHOLE).astype(np.int64)  # whole numbers add up exactly
        weighed = streaks(weights, restarts | (rows.scored & ~exceeded), before.severity)
    raises = exceeded & (weighed >= policy.on_delay * WHOLE)
    clears = rows.suppressed | (rows.calm & (under >= policy.off_delay))
    in_alarm = latch(raises, clears, before.in_alarm)
    return in_alarm, over, Delays(bool(in_alarm[-1]), int(over[-1]), int(under[-1]), int(weighed[-1]))
