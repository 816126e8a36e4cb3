"""The arithmetic of months in service: from events and alarms, as rows, to the figures an operator feels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eigenwatch.domain.table import Flags

AFTERMATH = 60  # rows after an event that are not yet quiet
GRACE = 10  # rows after an event's last in which an alarm still catches it
WEEK = 7 * 86_400

Span = tuple[int, int]  # half-open rows


class Figures(NamedTuple):
    events: int
    caught: int
    false_alarms: float  # a week of quiet rows
    in_alarm: float  # the share of quiet rows


@dataclass(frozen=True)
class Timeline:
    """Rows count from the first that is streamed."""

    rows: int
    events: Sequence[Span]
    period: float  # seconds

    @cached_property
    def quiet(self) -> Flags:
        return ~self._covered([(start, stop + AFTERMATH) for start, stop in self.events])

    def figures(self, alarms: Sequence[Span]) -> Figures:
        """Each process alarm is active from the row that raises it until the row that clears it."""
        raised = np.array([start for start, _ in alarms], np.intp)
        caught = sum(bool(np.any((start <= raised) & (raised < stop + GRACE))) for start, stop in self.events)
        weeks = self.quiet.sum() * self.period / WEEK
        in_alarm = self._covered(alarms)[self.quiet].mean()
        return Figures(len(self.events), caught, float(self.quiet[raised].sum() / weeks), float(in_alarm))

    def accepted_after(self, alarm: Span, patience: int, seen: int) -> int | None:
        """After how many rows, more than `seen`, an operator first finds that it has stood long enough."""
        raised, cleared = alarm
        every, earliest = patience // 2, max(raised + patience, seen + 1)
        rounds = range(earliest + -earliest % every, min(cleared, self.rows) + 1, every)
        return next((rows for rows in rounds if self.quiet[rows - 1]), None)

    def _covered(self, spans: Sequence[Span]) -> Flags:
        covered = np.zeros(self.rows, np.bool_)
        for start, stop in spans:
            covered[start:stop] = True
        return covered
