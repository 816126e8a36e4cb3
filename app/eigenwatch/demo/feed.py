"""The simulated reactor as a data source: a history to train on, then a live stream with faults."""

import itertools
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from eigenwatch.client import TableFile
from eigenwatch.demo.plant import FAULTS, TAGS, Reactor

MONITOR = "reactor"
LABEL = "fault"

_SECOND = timedelta(seconds=1)
_HISTORY_SECONDS = 7200
_LEAD_IN_SECONDS = 600
_PHASE_SECONDS = 120
_RECORDING_SECONDS = 180
_SEEN_BEFORE = tuple(fault for fault in FAULTS if fault != "leak")  # the leak shows what a new fault does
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

    def history(self) -> TableFile:
        """As a historian exports it: CSV, with a row of units under the tags."""
        lines = [["timestamp", *TAGS], ["", *TAGS.values()]]
        for values in self._reactor.run(_HISTORY_SECONDS).round(4).tolist():
            lines.append([self.clock.isoformat(), *map(str, values)])
            self.clock += _SECOND
        body = "\n".join(map(",".join, lines)).encode()
        return TableFile([body], len(body), "text/csv")

    def past_faults(self) -> TableFile:
        """A recording of each fault that the plant has seen before, named in the column `LABEL`."""
        rows = [
            [*values, fault]
            for seed, fault in enumerate(_SEEN_BEFORE, start=1)
            for values in Reactor(seed).run(_RECORDING_SECONDS, fault).round(4).tolist()
        ]
        return _table([*TAGS, LABEL], self.clock - timedelta(days=30), rows)

    def stream(self, phase: Phase) -> Iterator[TableFile]:
        """Yield the phase's samples as they fall due; those that are overdue go as one batch."""
        end = self.clock + phase.seconds * _SECOND
        while self.clock < end:
            due = (min(datetime.now(UTC), end) - self.clock) // _SECOND
            if due > 0:
                yield self._run(due, phase.fault)
            else:
                time.sleep(0.1)

    def _run(self, rows: int, fault: str | None = None) -> TableFile:
        table = _table(list(TAGS), self.clock, self._reactor.run(rows, fault).round(4).tolist())
        self.clock += rows * _SECOND
        return table


def _table(columns: list[str], start: datetime, rows: list[list[Any]]) -> TableFile:
    timestamps = [(start + row * _SECOND).isoformat() for row in range(len(rows))]
    body = json.dumps({"tags": columns, "timestamps": timestamps, "rows": rows}).encode()
    return TableFile([body], len(body), "application/json")
