"""On-delay and off-delay: which rows are in alarm, and where each episode begins and ends."""

import math

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from eigenwatch.domain.compiling import compiled
from eigenwatch.domain.policy import Policy
from eigenwatch.domain.table import Flags, Floats
from eigenwatch_models.limits.calibration import ON_DELAY

WHOLE = 1000
_UNWEIGHED = np.empty(0)
EARLIER = -1  # in place of a row that came before these

# An episode's first row and the row that raises it, either of which may be EARLIER, and the row that clears
# it. For what has yet to happen, it has the number of rows.
Extent = tuple[int, int, int]


class Marks(Struct, frozen=True):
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


def apply_delays(rows: Marks, policy: Policy, before: Delays) -> tuple[Flags, list[Extent], Delays]:
    """Which rows are in alarm; the alarms, and any streak of exceedances at the end; the counters then."""
    severity = rows.severity if policy.on_delay >= ON_DELAY else None  # a shorter delay asks for every excess
    in_alarm, extents, after = _count(
        rows.scored,
        rows.exceeded,
        rows.calm,
        rows.after_gap,
        rows.suppressed,
        _UNWEIGHED if severity is None else severity,
        policy.on_delay,
        policy.off_delay,
        *astuple(before),
    )
    return in_alarm, extents, Delays(*after)


@compiled
def _count(
    scored: Flags,
    exceeded: Flags,
    calm: Flags,
    after_gap: Flags,
    suppressed: Flags,
    severity: Floats,
    on_delay: int,
    off_delay: int,
    active: bool,
    over: int,
    under: int,
    weighed: int,
) -> tuple[Flags, list[Extent], tuple[bool, int, int, int]]:
    n = len(scored)
    in_alarm, extents = np.empty(n, np.bool_), []
    streak_began = began = raised = EARLIER
    for row in range(n):
        counts, restarts = exceeded[row] and not suppressed[row], after_gap[row] or suppressed[row]
        if restarts or (scored[row] and not counts):
            over = weighed = 0
        if restarts or (scored[row] and not calm[row]):
            under = 0
        under += calm[row]
        if counts:
            streak_began, over = streak_began if over else row, over + 1
            # Whole numbers add up exactly.
            weighed = weighed + math.ceil(severity[row] * WHOLE) if len(severity) else over * WHOLE
        if counts and weighed >= on_delay * WHOLE:
            if not active:
                active, began, raised = True, streak_began, row
        elif active and (suppressed[row] or (calm[row] and under >= off_delay)):
            active = False
            extents.append((began, raised, row))
        in_alarm[row] = active
    if active or over:
        extents.append((began, raised, n) if active else (streak_began, n, n))
    return in_alarm, extents, (active, over, under, weighed)
