"""The simulated reactor as a data source: a history to train on, then a live stream with faults."""

import itertools
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from eigenwatch.client import Upload
from eigenwatch.demo.plant import FAULTS, TAGS, Reactor

MONITOR = "reactor"

_SECOND = timedelta(seconds=1)
_HISTORY_SECONDS = 7200
_LEAD_IN_SECONDS = 600
_PHASE_SECONDS = 120
# The stream starts this far in the past, just into the first fault, so that nobody waits for an alarm.
_BACKLOG_SECONDS = _LEAD_IN_SECONDS + 30


@dataclass(frozen=True)
class Phase:
    """A stretch of operation under one fault, or none."""

    seconds: int
    fault: str | None = None


def phases() -> Iterator[Phase]:
    """Normal operation, then each fault and its repair in turn, without end."""
    yield Phase(_LEAD_IN_SECONDS)
    # The faults of the process come first: no limit on a single tag would explain those.
    for fault in itertools.cycle(sorted(FAULTS, key=lambda name: name == "sensor_bias")):
        yield Phase(_PHASE_SECONDS, fault)
        yield Phase(_PHASE_SECONDS)


class ReactorFeed:
    """Stamps the reactor's samples one second apart. `clock` is the time of the next one."""

    def __init__(self) -> None:
        self._reactor = Reactor()
        self.clock = (
            datetime.now(UTC).replace(microsecond=0) - (_HISTORY_SECONDS + _BACKLOG_SECONDS) * _SECOND
        )

    def history(self) -> Upload:
        return self._run(_HISTORY_SECONDS)

    def stream(self, phase: Phase) -> Iterator[Upload]:
        """Yield the phase's samples as they fall due; those that are overdue go as one batch."""
        end = self.clock + phase.seconds * _SECOND
        while self.clock < end:
            due = (min(datetime.now(UTC), end) - self.clock) // _SECOND
            if due > 0:
                yield self._run(due, phase.fault)
            else:
                time.sleep(0.1)

    def _run(self, rows: int, fault: str | None = None) -> Upload:
        matrix = {
            "tags": list(TAGS),
            "timestamps": [(self.clock + row * _SECOND).isoformat() for row in range(rows)],
            "rows": self._reactor.run(rows, fault).round(4).tolist(),
        }
        self.clock += rows * _SECOND
        body = json.dumps(matrix).encode()
        return Upload([body], len(body), "application/json")
