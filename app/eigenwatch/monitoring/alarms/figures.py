"""How well a monitor's alarms serve its operators, by the measures of ISA-18.2."""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from eigenwatch.domain import clock
from eigenwatch.domain.span import Span
from eigenwatch.domain.table import Times
from eigenwatch.monitoring.store import Store
from eigenwatch.storage import alarms, chunks
from eigenwatch.storage.alarms import AlarmFilter, Summary

FLOOD_ALARMS, FLOOD_TIME = 11, 10 * clock.MINUTE
CHATTER_ALARMS, CHATTER_TIME = 3, clock.MINUTE
STALE_AFTER = clock.DAY
MOST_LISTED = 100
_KEY = attrgetter("kind", "subject")


def alarm_figures(store: Store, name: str, span: Span) -> dict[str, Any]:
    """An open end of the span is that of the monitor's samples and alarms."""
    with store.read() as db:
        monitor = store.monitor(db, name)
        found = alarms.summaries(db, AlarmFilter(monitor=name, **span._asdict()))
        known = [*chunks.extremes(db, monitor.id), *(alarm.raised_at for alarm in found[:1] + found[-1:])]
    start = min(known, default=None) if span.start == clock.BEGINNING else span.start
    end = max(known, default=None) if span.end == clock.END else span.end
    hours = 0.0 if start is None or end is None else max(0, end - start) / clock.HOUR

    raised = [alarm for alarm in found if alarm.raised_at >= span.start]
    policy, step = monitor.watch.policy, monitor.watch.profile.step or 0
    # With slow samples, the delays alone keep three alarms more than a minute apart.
    chatter_time = max(CHATTER_TIME, (CHATTER_ALARMS + 1) * (policy.on_delay + policy.off_delay) * step)
    chatter = [
        burst | {"kind": kind, "subject": subject}
        for (kind, subject), own in groupby(sorted(raised, key=_KEY), _KEY)
        for burst in _bursts(_raised(own), CHATTER_ALARMS, chatter_time)
    ]
    stale = [alarm.id for alarm in found if _lasted(alarm, monitor.tally.newest) > STALE_AFTER]
    blamed = Counter(alarm.top_tag for alarm in found if alarm.top_tag)
    return {
        "monitor": name,
        "from": start,
        "to": end,
        "alarms": len(found),
        "raised": len(raised),
        "by_kind": Counter(alarm.kind for alarm in found),
        "rate_per_hour": len(raised) / hours if hours else None,
        "share_in_alarm": _share_in_alarm(found, start, end, monitor.tally.newest),
        "floods": _bursts(_raised(raised), FLOOD_ALARMS, FLOOD_TIME)[-MOST_LISTED:],
        "chattering": chatter[-MOST_LISTED:],
        "stale": stale[-MOST_LISTED:],
        "unacknowledged": sum(not alarm.acknowledged for alarm in found),
        "seconds_to_acknowledge": _response_times(found),
        "top_tags": [{"tag": tag, "alarms": count} for tag, count in blamed.most_common(10)],
    }


def _raised(found: Iterable[Summary]) -> Times:
    return np.array([alarm.raised_at for alarm in found], dtype=np.int64)


def _share_in_alarm(
    found: list[Summary], start: int | None, end: int | None, newest: int | None
) -> float | None:
    """Time under several alarms counts once. `found` is in the order of raising."""
    if start is None or end is None or end <= start:
        return None
    present = max(clock.now(), newest or 0)
    covered, reached = 0, start
    for alarm in found:
        if alarm.kind == "process":
            until = min(end, present if alarm.cleared_at is None else alarm.cleared_at)
            covered += max(0, until - max(reached, alarm.raised_at))
            reached = max(reached, until)
    return covered / (end - start)


def _lasted(alarm: Summary, newest: int | None) -> int:
    """An active alarm has lasted until the newest sample, or, if it is about the feed, until now."""
    until = alarm.cleared_at or (clock.now() if alarm.kind == "feed" else newest)
    return (until or alarm.raised_at) - alarm.raised_at


def _bursts(times: Times, count: int, within: int) -> list[dict[str, Any]]:
    """The stretches in which `count` or more of the ascending times keep falling `within` each other."""
    firsts = np.flatnonzero(times[count - 1 :] - times[: max(0, len(times) - count + 1)] <= within)
    stretches = np.split(firsts, np.flatnonzero(np.diff(firsts) >= count) + 1) if len(firsts) else []
    return [
        {
            "from": int(times[own[0]]),
            "to": int(times[own[-1] + count - 1]),
            "alarms": int(own[-1] + count - own[0]),
        }
        for own in stretches
    ]


def _response_times(found: list[Summary]) -> dict[str, float] | None:
    seconds = [(a.acknowledged_at - a.announced_at) / clock.SECOND for a in found if a.acknowledged_at]
    return {"median": float(np.median(seconds)), "max": max(seconds)} if seconds else None
