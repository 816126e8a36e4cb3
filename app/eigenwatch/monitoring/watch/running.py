"""The run condition: which rows belong to a shutdown, or to the settling after one."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from eigenwatch.domain import clock
from eigenwatch.domain.compiling import compiled
from eigenwatch.domain.policy import Comparison
from eigenwatch.domain.table import Flags, Floats, Times
from eigenwatch.monitoring.watch.profile import LEAST_STREAK

SETTLING_SAMPLES = 10
_HOLDS = {
    ">": np.greater,
    ">=": np.greater_equal,
    "<": np.less,
    "<=": np.less_equal,
    "=": np.equal,
    "==": np.equal,
    "!=": np.not_equal,
}


class Shutdown(Struct, frozen=True):
    down: bool = False
    up_for: int = clock.END  # µs since the unit was last down
    unread: int = 0  # rows since the condition's tag last had a value


class RunRule(NamedTuple):
    running: Comparison
    settling: int  # µs

    @classmethod
    def of(cls, condition: str | None, settling_time: float | None, step: int | None) -> "RunRule | None":
        if condition is None:
            return None
        usual = SETTLING_SAMPLES * (step or clock.SECOND)
        settling = usual if settling_time is None else settling_time * clock.SECOND
        return cls(Comparison.parse(condition), round(settling))

    def idle(self, readings: Floats, steps: Times, before: Shutdown | None) -> tuple[Flags, Shutdown]:
        """(n,) True while the unit is down or settling; each reading of its tag is `steps` after the last.

        Without a reading the unit is as it last was, but not for long: a dead tag must not end the watch.
        """
        before = before or Shutdown()
        _, operator, value = self.running
        runs = _HOLDS[operator](readings, value)
        idle, down, up_for, unread = _idle(readings, runs, steps, self.settling, *astuple(before))
        return idle, Shutdown(down, up_for, unread)


@compiled
def _idle(
    readings: Floats, runs: Flags, steps: Times, settling: int, down: bool, up_for: int, unread: int
) -> tuple[Flags, bool, int, int]:
    idle = np.empty(len(steps), np.bool_)
    for row, step in enumerate(steps):
        unread = unread + 1 if np.isnan(readings[row]) else 0
        down = (down and unread < LEAST_STREAK) if unread else not runs[row]
        up_for = 0 if down else min(up_for + step, clock.END)
        idle[row] = up_for <= settling
    return idle, down, up_for, unread
