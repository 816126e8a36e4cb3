"""The run condition: which rows belong to a shutdown, or to the settling after one."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from eigenwatch import clock
from eigenwatch.columns import select_columns
from eigenwatch.monitoring.delays import latch
from eigenwatch.monitoring.policy import Comparison
from eigenwatch.monitoring.rows import Rows
from eigenwatch.tables.table import Flags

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
    last_down: int = clock.BEGINNING


class RunRule(NamedTuple):
    running: Comparison
    settling: int  # µs

    @classmethod
    def of(cls, condition: str | None, settling_time: float | None, step: int | None) -> "RunRule | None":
        if condition is None:
            return None
        settling = SETTLING_SAMPLES * (step or 0) if settling_time is None else settling_time * clock.SECOND
        return cls(Comparison.parse(condition), round(settling))

    def idle(self, rows: Rows, before: Shutdown | None) -> tuple[Flags, Shutdown]:
        """(n,) True while the unit is down or settling. Without a reading, it is as it last was."""
        before = before or Shutdown()
        tag, operator, value = self.running
        readings = select_columns(rows.values, rows.tags, (tag,))[:, 0]
        read, runs = ~np.isnan(readings), _HOLDS[operator](readings, value)
        down = latch(read & ~runs, read & runs, before.down)
        last_down = np.maximum.accumulate(np.where(down, rows.times, before.last_down))
        return rows.times - last_down <= self.settling, Shutdown(bool(down[-1]), int(last_down[-1]))
