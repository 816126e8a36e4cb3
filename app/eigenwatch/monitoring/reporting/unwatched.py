"""The time in which a monitor could not have raised an alarm, and why.

A unit that has stopped is watched for as long as its samples come: the monitor sees it start again.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from eigenwatch.domain import clock
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.alarms.figures import covered
from eigenwatch.monitoring.fleet import Overview
from eigenwatch.storage import alarms, chunks, events
from eigenwatch.storage.database import Connection

_CREATED, _OUT, _IN = "monitor_created", "monitor_out_of_service", "monitor_in_service"


class Unwatched(NamedTuple):
    """Microseconds by cause. A moment counts once, under the first cause that holds."""

    no_model: int
    out_of_service: int
    no_data: int


def unwatched_times(db: Connection, fleet: list[Overview], period: Span) -> dict[int, Unwatched]:
    """By monitor id."""
    outages, silences = _outages(db), alarms.silences(db, period)
    history, samples = chunks.stretches(db, loaded=True), chunks.stretches(db, loaded=False)
    found = {}
    for monitor in fleet:
        row = monitor.row
        created = min(max(row.created_at, period.start), period.end)
        before, since = Span(period.start, created), Span(created, period.end)
        scored = _covered([history[row.id]] if row.id in history else [], before)
        out = _covered(outages[row.name], since)
        unfed = [*silences.get(row.id, []), *_outside_feed(monitor, samples.get(row.id))]
        no_data = _covered(outages[row.name] + unfed, since) - out
        found[row.id] = Unwatched(created - period.start - scored, out, no_data)
    return found


def _outages(db: Connection) -> defaultdict[str | None, list[Span]]:
    """By monitor name, its times out of service."""
    outages: defaultdict[str | None, list[Span]] = defaultdict(list)
    for event in events.of_types(db, _CREATED, _OUT, _IN):
        own = outages[event.monitor]
        is_out = bool(own) and own[-1].end == clock.END
        if event.type == _CREATED:
            own.clear()  # those were of a deleted monitor with this name
        elif event.type == _OUT and not is_out:
            own.append(Span(start=event.at))
        elif event.type == _IN and is_out:
            own[-1] = Span(own[-1].start, event.at)
    return outages


def _outside_feed(monitor: Overview, stored: Span | None) -> list[Span]:
    """The silences that raise no feed alarm: before the first sample, and after a file's last."""
    row, tally = monitor.row, monitor.tally
    first, last = stored or (row.created_at, tally.stored_until)
    before = [] if tally.expired else [Span(end=first)]  # retention leaves no trace of the first
    after = [] if row.feed_timeout else [Span(start=last)]
    return before + after


def _covered(spans: list[Span], period: Span) -> int:
    starts, ends = np.array(sorted(spans), np.int64).reshape(-1, 2).T
    return covered(starts, ends, period)
