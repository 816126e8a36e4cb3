"""How well a monitor's alarms serve its operators, by the measures of ISA-18.2."""

from collections import Counter
from typing import Any

import numpy as np

from eigenwatch.domain import clock
from eigenwatch.domain.span import Span
from eigenwatch.domain.table import Flags, Floats, Times
from eigenwatch.monitoring.store import Store
from eigenwatch.storage import alarms, chunks
from eigenwatch.storage.alarms import AlarmFilter, Summaries

FLOOD_ALARMS, FLOOD_TIME = 11, 10 * clock.MINUTE
CHATTER_ALARMS, CHATTER_TIME = 3, clock.MINUTE
STALE_AFTER = clock.DAY
MOST_LISTED = 100
MOST_TAGS = 10


def alarm_figures(store: Store, name: str, span: Span) -> dict[str, Any]:
    """An open end of the span is that of the monitor's samples and alarms."""
    with store.read() as db:
        monitor = store.monitor(db, name)
        found = dict(alarms.summaries(db, AlarmFilter(monitor=name, **span._asdict()))).get(
            monitor.id, Summaries()
        )
        known = [*chunks.extremes(db, monitor.id), *found.raised_at.tolist()]
    start = min(known, default=None) if span.start == clock.BEGINNING else span.start
    end = max(known, default=None) if span.end == clock.END else span.end
    period = None if start is None or end is None or end <= start else Span(start, end)

    raised = found.take(found.raised_at >= span.start)
    policy, step, newest = monitor.watch.policy, monitor.watch.profile.step or 0, monitor.tally.newest
    # With slow samples, the delays alone keep three alarms more than a minute apart.
    chatter_time = max(CHATTER_TIME, (CHATTER_ALARMS + 1) * (policy.on_delay + policy.off_delay) * step)
    chatter = [
        burst | {"kind": kind, "subject": subject}
        for kind, subject in sorted(set(zip(raised.kind, raised.subject, strict=True)))
        for burst in _bursts(
            raised.raised_at[(raised.kind == kind) & (raised.subject == subject)],
            CHATTER_ALARMS,
            chatter_time,
        )
    ]
    return {
        "monitor": name,
        "from": start,
        "to": end,
        **alarm_load(found, span.start),
        "rate_per_hour": period and len(raised.id) / ((period.end - period.start) / clock.HOUR),
        "share_in_alarm": period and time_in_alarm(found, period, newest) / (period.end - period.start),
        "floods": _bursts(raised.raised_at, FLOOD_ALARMS, FLOOD_TIME)[-MOST_LISTED:],
        "chattering": chatter[-MOST_LISTED:],
        "stale": found.id[are_stale(found, newest)][-MOST_LISTED:].tolist(),
    }


def alarm_load(found: Summaries, start: int) -> dict[str, Any]:
    """The counts and response times of the alarms that were active in a period from `start`."""
    blamed = Counter(filter(None, found.top_tag))
    return {
        "alarms": len(found.id),
        "raised": int((found.raised_at >= start).sum()),
        "by_kind": Counter(found.kind),
        "unacknowledged": int((~found.acknowledged).sum()),
        "seconds_to_acknowledge": response_times(found.waited),
        "top_tags": [{"tag": tag, "alarms": count} for tag, count in blamed.most_common(MOST_TAGS)],
    }


def time_in_alarm(found: Summaries, period: Span, newest: int | None) -> int:
    """How much of the period had an active process alarm. One that has not cleared counts up to now."""
    process, present = found.kind == "process", max(clock.now(), newest or 0)
    until = np.where(found.cleared_at == clock.END, present, found.cleared_at)
    return covered(found.raised_at[process], until[process], period)


def covered(starts: Times, ends: Times, period: Span) -> int:
    """How much of the period lies in at least one of these stretches, whose `starts` ascend."""
    reached = np.maximum.accumulate(np.append(period.start, np.minimum(ends, period.end)))
    return int(np.maximum(0, reached[1:] - np.maximum(starts, reached[:-1])).sum())


def are_stale(found: Summaries, newest: int | None) -> Flags:
    """An active alarm has lasted until the newest sample, or, if it is about the feed, until now."""
    so_far = np.where(found.kind == "feed", clock.now(), newest or found.raised_at)
    until = np.where(found.cleared_at == clock.END, so_far, found.cleared_at)
    return until - found.raised_at > STALE_AFTER


def response_times(waited: Floats) -> dict[str, float] | None:
    seconds = waited[~np.isnan(waited)] / clock.SECOND
    return {"median": float(np.median(seconds)), "max": float(seconds.max())} if len(seconds) else None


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
