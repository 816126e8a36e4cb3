"""The simulated reactor as a data source: a history to train on, then a live stream with faults."""

import json
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from eigenwatch.client import TableFile
from eigenwatch.demo.plant import FAULTS, GRADES, TAGS, Reactor
from eigenwatch.demo.story import COLD_SPELL, HISTORY, PAST, Phase

MONITOR = "reactor"
LABEL = "fault"

_SECOND = timedelta(seconds=1)
_RECORDING_SECONDS = 180
_SEEN_BEFORE = tuple(fault for fault in FAULTS if fault != "leak")  # the leak shows what a new fault does


class ReactorFeed:
    """Stamps the reactor's samples one second apart. `clock` is the time of the next one."""

    def __init__(self) -> None:
        self._reactor = Reactor()
        seconds = sum(phase.seconds for phase in (*HISTORY, *PAST))
        self.clock = datetime.now(UTC).replace(microsecond=0) - seconds * _SECOND

    def history(self) -> TableFile:
        """As a historian exports it: CSV, with a row of units under the tags."""
        lines = [["timestamp", *TAGS], ["", *TAGS.values()]]
        for phase in HISTORY:
            self._begin(phase)
            for values in self._reactor.run(phase.seconds).round(4).tolist():
                lines.append([self.clock.isoformat(), *map(str, values)])
                self.clock += _SECOND
        body = "\n".join(map(",".join, lines)).encode()
        return TableFile([body], len(body), "text/csv")

    def past_faults(self) -> TableFile:
        """A recording of each fault that the plant has seen before, named in the column `LABEL`."""
        rows = []
        for seed, fault in enumerate(_SEEN_BEFORE, start=1):
            reactor = Reactor(seed)
            reactor.warm(COLD_SPELL, 1)  # they are from an earlier winter
            reactor.run(_RECORDING_SECONDS)
            rows += [[*values, fault] for values in reactor.run(_RECORDING_SECONDS, fault).round(4).tolist()]
        return _table([*TAGS, LABEL], self.clock - timedelta(days=30), rows)

    def stream(self, phase: Phase) -> Iterator[TableFile]:
        """Yield the phase's samples as they fall due; those that are overdue go as one batch."""
        self._begin(phase)
        end = self.clock + phase.seconds * _SECOND
        while self.clock < end:
            due = (min(datetime.now(UTC), end) - self.clock) // _SECOND
            if due > 0:
                yield self._run(due, phase.faults)
            else:
                time.sleep(0.1)

    def _begin(self, phase: Phase) -> None:
        self._reactor.warm(phase.warming, phase.seconds)
        if phase.grade:
            self._reactor.ramp(GRADES[phase.grade])

    def _run(self, rows: int, faults: tuple[str, ...]) -> TableFile:
        table = _table(list(TAGS), self.clock, self._reactor.run(rows, *faults).round(4).tolist())
        self.clock += rows * _SECOND
        return table


def _table(columns: list[str], start: datetime, rows: list[list[Any]]) -> TableFile:
    timestamps = [(start + row * _SECOND).isoformat() for row in range(len(rows))]
    body = json.dumps({"tags": columns, "timestamps": timestamps, "rows": rows}).encode()
    return TableFile([body], len(body), "application/json")
