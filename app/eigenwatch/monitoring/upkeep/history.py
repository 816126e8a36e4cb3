"""The stored rows that a candidate may learn from, and the later ones on which it is judged.

A row is clean if it was in service, lies in no alarm that nobody accepted, and is normal to the last version
that a person put live. That last test undoes acceptances that were rolled back, and keeps a chain of
candidates that the policy promoted from following a slow fault step by step.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from eigenwatch.domain import clock
from eigenwatch.domain.alarm import Alarm
from eigenwatch.domain.columns import Names
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.rows import Rows, overlay
from eigenwatch.domain.scored import SUPPRESSED, Scored
from eigenwatch.domain.span import Span, within
from eigenwatch.domain.table import Flags, Times
from eigenwatch.monitoring.evaluation.replay import replay
from eigenwatch.monitoring.history import retrieval
from eigenwatch.monitoring.monitor import Monitor, with_version
from eigenwatch.monitoring.stream.acceptance import AFTER_ALARM, BEFORE_ALARM
from eigenwatch.monitoring.watch.profile import usual_step
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch.storage import alarms, chunks, events
from eigenwatch.storage.alarms import AlarmFilter
from eigenwatch.storage.database import Connection
from eigenwatch_models.arrays import Progress

MOST_VALUES = 30_000_000  # the newest; over a year of 50 tags, a row a minute
LEAST_ROWS = 300  # clean ones to learn from, and as many to compare on
AMPLE_ROWS = 10_000  # to learn from, however many the live version had
LATER_SHARE, LONGEST_LATER = 0.25, 14 * clock.DAY  # of the clean rows; more would leave the candidate old


class History(NamedTuple):
    stored: Scored  # the rows that were in service
    unaccepted: list[Alarm]
    approved: Watch  # of the last version that a person put live
    held: Names = ()  # the tags that are reported by exception


class Split(NamedTuple):
    earlier: Rows  # without the readings that were withheld from the model of their time
    clean: Flags  # which of the earlier rows
    later: Rows  # all of them, alarms included


def read(db: Connection, monitor: Monitor) -> History:
    span, tags = _window(db, monitor), monitor.watch.profile.tags
    stored = retrieval.page(db, monitor.id, span, MOST_VALUES, "values", tags)[0].of_run(None)
    found = alarms.page(db, AlarmFilter(monitor=monitor.name, start=span.start), None, MOST_VALUES)
    accepted = events.alarms_with(db, monitor.name, "accepted")
    unaccepted = [a for a in found if a.kind != "feed" and (a.id not in accepted or a.label)]
    activation = events.last_by_a_person(db, monitor.name, "model_activated")
    approved = with_version(db, monitor, activation["version"] if activation else None).watch
    return History(stored.take(~stored.has(SUPPRESSED)), unaccepted, approved, monitor.state.by_exception)


def _window(db: Connection, monitor: Monitor) -> Span:
    """Back from the newest sample, as far as the policy says and memory allows."""
    if (end := monitor.tally.newest) is None:
        raise InvalidError("The monitor has had no samples since it was made or reset. Send some first.")
    start = end - round(monitor.watch.policy.retrain_history_days * clock.DAY)
    extents = chunks.extents(db, monitor.id, start, end)
    too_old = np.cumsum(extents.rows[::-1])[::-1] * len(monitor.watch.profile.tags) > MOST_VALUES
    return Span(int(extents.last[too_old][-1]) + 1 if too_old.any() else start, end)


def split(history: History, live: Watch, progress: Progress) -> Split:
    tags, stored = live.profile.tags, history.stored
    rows = overlay(stored, tags)
    clean = ~_in_alarms(rows.times, history.unaccepted)
    least = max(LEAST_ROWS, min(live.model.card["rows"] // 2, AMPLE_ROWS))
    _require(clean, least, history)
    timed = live.profile.period is not None
    replayed = replay(history.approved, rows, timed=timed, held=history.held, progress=progress)
    clean &= ~_in_alarms(rows.times, replayed.alarms)
    _require(clean, least, history)

    times = rows.times[clean]
    first = max(round((1 - LATER_SHARE) * len(times)), times.searchsorted(times[-1] - LONGEST_LATER), least)
    border = int(times[min(first, len(times) - LEAST_ROWS)])
    at, before = int(rows.times.searchsorted(border)), stored.between(clock.BEGINNING, border - 1)
    earlier = overlay(replace(before, tags=tags, values=before.as_seen(tags)), tags)
    return Split(earlier, clean[:at], rows.take(slice(at, None)))


def span_of(alarm: Alarm) -> Span:
    return Span(alarm.started_at, clock.END if alarm.cleared_at is None else alarm.cleared_at)


def _in_alarms(times: Times, found: Iterable[Alarm]) -> Flags:
    step = usual_step(times) or 0
    spans = map(span_of, found)
    return within(
        times, [Span(start - BEFORE_ALARM * step, end + AFTER_ALARM * step) for start, end in spans]
    )


def _require(clean: Flags, least: int, history: History) -> None:
    if (count := int(clean.sum())) >= least + LEAST_ROWS:
        return
    standing = [f"{alarm.kind} alarm {alarm.id}" for alarm in history.unaccepted if alarm.state == "active"]
    raise InvalidError(
        f"There is too little clean history: {count:,} rows, where {least + LEAST_ROWS:,} are needed. Of the "
        f"{len(clean):,} stored rows that were in service, {len(clean) - count:,} are in alarms that nobody "
        f"accepted, or abnormal to version {history.approved.version}. "
        + (f"Still active: {', '.join(standing)}. " if standing else "")
        + "Accept what is normal now, wait for more samples, or raise the policy's `retrain_history_days`."
    )
