"""The operator whom a replay can play, who accepts the process alarms that last."""

from dataclasses import dataclass

import numpy as np

from eigenwatch.domain import clock
from eigenwatch.domain.alarm import Alarm
from eigenwatch.domain.table import Times
from eigenwatch.monitoring.evaluation.failures import NO_FAILURES, Failures
from eigenwatch.monitoring.watch.profile import usual_step


@dataclass(frozen=True)
class Rounds:
    """When the operator looks at one stream."""

    patience: int
    rows: Times  # (k,) how many have come by each round
    newest: Times  # (k,) the time of the last of those
    at: Times  # (k,) the time of the next, before which the round takes place

    def due(self, alarm: Alarm, seen: int) -> int | None:
        """After how many rows, more than `seen`, the operator first finds that it has stood long enough."""
        first = max(self.at.searchsorted(alarm.raised_at + self.patience), self.rows.searchsorted(seen + 1))
        if alarm.kind != "process" or first == len(self.rows):
            return None
        cleared_at = clock.END if alarm.cleared_at is None else alarm.cleared_at
        return int(self.rows[first]) if self.newest[first] < cleared_at else None


@dataclass(frozen=True)
class Operator:
    """Comes by twice in each span of `patience`, and accepts nothing but in quiet times."""

    patience: int  # µs for which an alarm must have stood
    failures: Failures = NO_FAILURES

    def rounds(self, times: Times) -> Rounds:
        edges = np.append(times, times[-1] + (usual_step(times) or 0))
        has_come = np.diff((edges - times[0]) // max(1, self.patience // 2)) > 0
        last = np.flatnonzero(has_come & self.failures.quiet(times))
        return Rounds(self.patience, last + 1, times[last], edges[last + 1])
