"""The run condition: which rows belong to a shutdown, or to the settling after one."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from eigenwatch.domain import clock
from eigenwatch.domain.policy import Comparison
from eigenwatch.domain.streaks import latch, streaks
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
        read, runs = ~np.isnan(readings), _HOLDS[operator](readings, value)
        unread = streaks(~read, read, before.unread)
        down = latch(read & ~runs, (read & runs) | (unread >= LEAST_STREAK), before.down)
        elapsed = np.cumsum(steps)
        up_for = elapsed - np.maximum.accumulate(np.where(down, elapsed, -before.up_for))
        return up_for <= self.settling, Shutdown(
            bool(down[-1]), min(int(up_for[-1]), clock.END), int(unread[-1])
        )
