"""An excursion in late rows becomes an alarm at its own time, or joins those that cover part of it."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from eigenwatch.domain import clock, lifecycle
from eigenwatch.domain.alarm import Alarm
from eigenwatch.domain.lifecycle import Change, Finding


def backfill(excursion: Finding, known: Sequence[Alarm], new: Callable[[Finding], Alarm]) -> list[Change]:
    """`known` are oldest first; among them are all alarms of its key that overlap the excursion."""
    assert excursion.started_at is not None
    start, end = excursion.started_at, excursion.cleared_at or clock.END
    own = (alarm for alarm in known if alarm.key == excursion.key)
    overlapping = [a for a in own if a.started_at <= end and start <= (a.cleared_at or clock.END)]
    if not overlapping:
        return lifecycle.follow([excursion], lambda found: replace(new(found), late=True))

    changes = []
    for alarm, until in zip(overlapping, [*(a.started_at for a in overlapping[1:]), end], strict=True):
        revised = alarm
        if alarm is overlapping[0] and start < alarm.started_at:
            raised_at = min(alarm.raised_at, excursion.raised_at or clock.END)
            revised = replace(revised, started_at=start, raised_at=raised_at)
        if alarm.cleared_at is not None and until == clock.END:
            revised = replace(revised, state="active", cleared_at=None, **lifecycle.UNACKNOWLEDGED)
        elif alarm.cleared_at is not None and until > alarm.cleared_at:
            revised = replace(revised, cleared_at=until)
        if revised is not alarm:
            found = excursion.details.get("peak", {})
            peak = alarm.peak | {name: max(top, alarm.peak.get(name, 0.0)) for name, top in found.items()}
            changes.append(Change(revised).then("revised", peak=peak))
    return changes
