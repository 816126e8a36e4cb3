"""The arithmetic: from the verdict on each row to rates, delays and episodes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from eigenwatch.domain.table import Flags

from .cases import Run


@dataclass
class Tally:
    """Counts pooled over the runs of a set. Each row counts for itself, with no point adjustment."""

    normal_rows: int = 0
    normal_exceeded: int = 0
    faulty_rows: int = 0
    faulty_exceeded: int = 0
    faults: int = 0
    delays: list[int] = field(default_factory=list)  # per fault caught: its rows before the first in alarm
    false_episodes: int = 0

    def add(self, run: Run, verdicts: Iterable[tuple[Flags, Flags]]) -> None:
        """`verdicts` are a judge's: piece by piece, which rows exceed and which are in alarm."""
        exceeded, in_alarm = map(np.concatenate, zip(*verdicts, strict=True))
        faulty = np.zeros_like(exceeded)
        for start, stop in run.faults:
            faulty[start:stop] = True
        normal = ~faulty & run.counts_false_alarms
        self.normal_rows += int(normal.sum())
        self.normal_exceeded += int(exceeded[normal].sum())
        self.faulty_rows += int(faulty.sum())
        self.faulty_exceeded += int(exceeded[faulty].sum())

        raised = in_alarm & np.diff(in_alarm, prepend=False)
        self.false_episodes += int(raised[normal].sum())
        self.faults += len(run.faults)
        during = (in_alarm[start:stop] for start, stop in run.faults)
        self.delays += [int(rows.argmax()) for rows in during if rows.any()]

    @property
    def false_alarms(self) -> float:
        return self.normal_exceeded / self.normal_rows

    @property
    def detection(self) -> float:
        return self.faulty_exceeded / self.faulty_rows

    @property
    def f1(self) -> float:
        return 2 * self.faulty_exceeded / (self.faulty_rows + self.faulty_exceeded + self.normal_exceeded)

    @property
    def delay(self) -> float | None:
        return median(self.delays) if self.delays else None
