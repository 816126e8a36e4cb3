"""An alarm's life: the only place where its state changes. Pure functions; the caller stores the result."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from eigenwatch import clock
from eigenwatch.storage.alarms import Alarm, Kind


@dataclass(frozen=True, slots=True)
class Finding:
    """What a detector has to say: with `raised_at`, of a new alarm; without, of its active one."""

    kind: Kind
    started_at: int | None = None
    raised_at: int | None = None
    cleared_at: int | None = None
    details: dict[str, Any] = field(default_factory=dict)  # message, peak, contributions, diagnosis


class Change(NamedTuple):
    """An alarm as it now is, and the types of the events that brought it there."""

    alarm: Alarm
    events: tuple[str, ...] = ()

    def then(self, *events: str, **fields: Any) -> "Change":
        return Change(replace(self.alarm, **fields), self.events + events)


def follow(
    findings: Iterable[Finding], new: Callable[[Finding], Alarm], active: Callable[[Kind], Alarm | None]
) -> list[Change]:
    """One change for each alarm that the findings touch."""
    changes: list[Change] = []
    latest: dict[Kind, int] = {}
    for finding in findings:
        if finding.raised_at is not None:
            latest[finding.kind] = len(changes)
            changes.append(Change(new(finding), ("raised",)))
        elif finding.kind not in latest:
            if (alarm := active(finding.kind)) is None:
                continue
            latest[finding.kind] = len(changes)
            changes.append(Change(alarm))
        changes[latest[finding.kind]] = _update(changes[latest[finding.kind]], finding)
    return changes


def _update(change: Change, finding: Finding) -> Change:
    change = change.then(**finding.details)
    if finding.cleared_at is not None:
        change = change.then("cleared", state="cleared", cleared_at=finding.cleared_at)
    return change


def acknowledge(alarm: Alarm, now: int, who: str, comment: str | None) -> Change:
    """The first acknowledgement stands, so that a retry changes nothing."""
    if alarm.acknowledged:
        return Change(alarm)
    return Change(alarm).then(
        "acknowledged", acknowledged=True, acknowledged_at=now, acknowledged_by=who, comment=comment
    )


def describe(event: str, alarm: Alarm) -> dict[str, Any]:
    """An event's `detail`: enough to act on it without fetching the alarm."""
    detail: dict[str, Any] = {"kind": alarm.kind, "priority": alarm.priority, "message": alarm.message}
    for name in _EVENT_FIELDS.get(event, ()):
        value = getattr(alarm, name)
        detail[name] = clock.rfc3339(value) if isinstance(value, int) else value
    return detail


_EVENT_FIELDS = {
    "raised": ("raised_at", "top_tag"),
    "cleared": ("cleared_at",),
    "acknowledged": ("comment",),
}
