"""An alarm's life: the only place where its state changes. Pure functions; the caller stores the result.

Three things vary independently, after ISA-18.2: active → cleared, as the detectors find; unacknowledged ⇄
acknowledged; and on the list ⇄ shelved. An alarm is on the operator's list until it is both cleared and
acknowledged, except while shelved.
"""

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
    details: dict[str, Any] = field(default_factory=dict)  # message, peak, contributions
    widened: bool = False  # more has gone wrong than the operator has seen
    diagnoses: tuple[dict[str, Any], ...] = ()  # in the order in which they were issued


class Change(NamedTuple):
    """An alarm as it now is, and the types of the events that brought it there."""

    alarm: Alarm
    events: tuple[str, ...] = ()
    diagnoses: tuple[dict[str, Any], ...] = ()  # one for each `diagnosed` event

    def then(self, *events: str, **fields: Any) -> "Change":
        return Change(replace(self.alarm, **fields), self.events + events, self.diagnoses)

    def described(self) -> list[tuple[str, dict[str, Any]]]:
        """Each event's type and `detail`."""
        diagnoses = iter(self.diagnoses)
        return [
            (event, describe(event, self.alarm) | (next(diagnoses) if event == "diagnosed" else {}))
            for event in self.events
        ]


_UNACKNOWLEDGED: dict[str, Any] = {"acknowledged": False, "acknowledged_at": None, "acknowledged_by": None}


def follow(
    findings: Iterable[Finding], new: Callable[[Finding], Alarm], active: Callable[[Kind], Alarm | None]
) -> list[Change]:
    """One change for each alarm that the findings touch, the oldest first."""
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
    return sorted(changes, key=lambda change: change.alarm.raised_at)


def _update(change: Change, finding: Finding) -> Change:
    change = change.then(**finding.details)
    for diagnosis in finding.diagnoses:
        change = _diagnose(change, diagnosis)
    if finding.widened:
        change = change.then("widened", **_UNACKNOWLEDGED)
    if finding.cleared_at is not None:
        change = change.then("cleared", state="cleared", cleared_at=finding.cleared_at)
    return change


def _diagnose(change: Change, diagnosis: dict[str, Any]) -> Change:
    """More evidence for the same fault is no event."""
    before = change.alarm.diagnosis
    if not before or (before["fault"], before["known"]) != (diagnosis["fault"], diagnosis["known"]):
        change = change.then("diagnosed")._replace(diagnoses=(*change.diagnoses, diagnosis))
    return change.then(diagnosis=diagnosis)


def acknowledge(alarm: Alarm, now: int, who: str, comment: str | None) -> Change:
    """The first acknowledgement stands, so that a retry changes nothing."""
    if alarm.acknowledged:
        return Change(alarm)
    return Change(alarm).then(
        "acknowledged", acknowledged=True, acknowledged_at=now, acknowledged_by=who, comment=comment
    )


def shelve(alarm: Alarm, until: int, reason: str) -> Change:
    """Off the operator's list for a time. Alarms of its monitor and kind that follow meanwhile are too."""
    return Change(alarm).then("shelved", shelved_until=until, shelf_reason=reason)


def unshelve(alarm: Alarm) -> Change:
    """One that is still active comes back unacknowledged; one that has cleared needs nobody any more."""
    if alarm.shelved_until is None:
        return Change(alarm)
    attention = _UNACKNOWLEDGED if alarm.state == "active" else {"acknowledged": True}
    return Change(alarm).then("unshelved", shelved_until=None, shelf_reason=None, **attention)


def label(alarm: Alarm, fault: str | None) -> Change:
    """Name the fault that was behind it, for classifiers to learn from."""
    return Change(alarm) if fault == alarm.label else Change(alarm).then("labelled", label=fault)


def describe(event: str, alarm: Alarm) -> dict[str, Any]:
    """An event's `detail`: enough to act on it without fetching the alarm."""
    detail: dict[str, Any] = {"kind": alarm.kind, "priority": alarm.priority, "message": alarm.message}
    for name in _EVENT_FIELDS.get(event, ()):
        value = getattr(alarm, name)
        detail[name] = clock.rfc3339(value) if isinstance(value, int) else value
    return detail


_EVENT_FIELDS = {
    "raised": ("raised_at", "top_tag", "shelved_until"),
    "revised": ("started_at", "raised_at", "cleared_at"),  # late rows moved its times
    "cleared": ("cleared_at",),
    "acknowledged": ("comment",),
    "shelved": ("shelved_until", "shelf_reason"),
    "labelled": ("label",),
}
