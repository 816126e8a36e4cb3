"""An alarm's life: the only place where its state changes. Pure functions; the caller stores the result.

Three things vary independently, after ISA-18.2: active → cleared, as the detectors find; unacknowledged ⇄
acknowledged; and on the list ⇄ shelved. An alarm is on the operator's list until it is both cleared and
acknowledged, except while shelved.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from eigenwatch.domain import clock
from eigenwatch.domain.alarm import Alarm, Key, Kind
from eigenwatch.domain.errors import ConflictError

MOST_COMMENTS = 200  # they travel with the alarm, in every list of alarms
MOST_SUBJECTS = 10  # among a monitor's active alarms of one kind; each adds series to every scrape


class Finding(Struct, frozen=True):
    """What a detector has to say: with `raised_at`, of a new alarm; without, of its key's active one."""

    kind: Kind
    started_at: int | None = None
    raised_at: int | None = None
    cleared_at: int | None = None
    details: dict[str, Any] = {}  # message, peak, contributions
    widened: bool = False  # more has gone wrong than the operator has seen
    diagnoses: tuple[dict[str, Any], ...] = ()  # in the order in which they were issued
    stages: tuple["Finding", ...] = ()  # how the alarm stood at turning points before this, oldest first
    late: bool = False  # a whole excursion, found in rows that came late
    subject: str = ""

    @property
    def key(self) -> Key:
        return self.kind, self.subject


class Change(NamedTuple):
    """An alarm as it now is, and the types of the events that brought it there."""

    alarm: Alarm
    events: tuple[str, ...] = ()
    details: tuple[dict[str, Any], ...] = ()  # one for each event, as the alarm was at its moment

    def then(self, *events: str, detail: dict[str, Any] | None = None, **fields: Any) -> "Change":
        """Change the `fields`. `detail` is what the events tell beyond the alarm's own fields."""
        alarm = replace(self.alarm, **fields)
        details = tuple(describe(event, alarm) | (detail or {}) for event in events)
        return Change(alarm, self.events + events, self.details + details)


UNACKNOWLEDGED: dict[str, Any] = {"acknowledged": False, "acknowledged_at": None, "acknowledged_by": None}


def follow(
    findings: Iterable[Finding], new: Callable[[Finding], Alarm], active: Sequence[Alarm] = ()
) -> list[Change]:
    """One change for each alarm that the findings raise or alter, the oldest first."""
    changes = [Change(alarm) for alarm in active]
    standing = {alarm.key: at for at, alarm in enumerate(active)}
    for finding in findings:
        # The cap is by kind and spares the plain key, so that no flood of subjects can hide another alarm.
        subjects = sum(kind == finding.kind and subject != "" for kind, subject in standing)
        if finding.raised_at is not None and (subjects < MOST_SUBJECTS or not finding.subject):
            standing[finding.key] = len(changes)
            first = (*finding.stages, finding)[0].details
            changes.append(
                Change(new(finding)).then("raised", first_out=first.get("contributions", []), **first)
            )
        if (at := standing.get(finding.key)) is not None:
            changes[at] = _update(changes[at], finding)
            if finding.cleared_at is not None:
                del standing[finding.key]
    altered = [change for change in changes if change.events or change.alarm not in active]
    return sorted(altered, key=lambda change: change.alarm.raised_at)


def _update(change: Change, finding: Finding) -> Change:
    change = reduce(_update, finding.stages, change)
    before = change.alarm
    change = change.then(**finding.details)
    for diagnosis in finding.diagnoses:
        change = _diagnose(change, diagnosis)
    if change.alarm.leading_tag != before.leading_tag:
        change = change.then("culprit_changed", first_out=before.first_out or before.contributions)
    if finding.widened:
        change = change.then("widened", shelved_by=None, **UNACKNOWLEDGED)
    if finding.cleared_at is not None:
        change = change.then("cleared", state="cleared", cleared_at=finding.cleared_at)
    return change


def _diagnose(change: Change, diagnosis: dict[str, Any]) -> Change:
    """More evidence for the same fault is no event."""
    before = change.alarm.diagnosis
    if not before or (before["fault"], before["known"]) != (diagnosis["fault"], diagnosis["known"]):
        change = change.then("diagnosed", detail=diagnosis)
    return change.then(diagnosis=diagnosis)


def acknowledge(alarm: Alarm, now: int, who: str, text: str | None) -> Change:
    """The first acknowledgement stands. A later one adds its comment, unless it is only a retry."""
    if alarm.acknowledged:
        is_retry = any((said["by"], said["text"]) == (who, text) for said in alarm.comments)
        return comment(alarm, now, who, text) if text and not is_retry else Change(alarm)
    return Change(alarm).then(
        "acknowledged",
        detail={"comment": text},
        acknowledged=True,
        acknowledged_at=now,
        acknowledged_by=who,
        comment=text or alarm.comment,
        comments=_comments_with(alarm, now, who, text) if text else alarm.comments,
    )


def accept(acknowledged: Change, cleared_at: int, detail: dict[str, Any]) -> Change:
    """Its state is normal from now on, so it ends at once."""
    return acknowledged.then("accepted", detail=detail).then(
        "cleared", state="cleared", cleared_at=cleared_at
    )


def comment(alarm: Alarm, now: int, who: str, text: str) -> Change:
    if len(alarm.comments) >= MOST_COMMENTS:
        raise ConflictError(
            f"Alarm {alarm.id} has {MOST_COMMENTS} comments, the most that it can hold. "
            "Keep further notes in the shift log."
        )
    comments = _comments_with(alarm, now, who, text)
    return Change(alarm).then("commented", detail={"comment": text}, comments=comments)


def _comments_with(alarm: Alarm, now: int, who: str, text: str) -> list[dict[str, Any]]:
    return [*alarm.comments, {"at": now, "by": who, "text": text}]


def shelve(alarm: Alarm, until: int, reason: str, who: str) -> Change:
    """Off the operator's list for a time. Alarms of its monitor and key that follow meanwhile are too."""
    return Change(alarm).then("shelved", shelved_until=until, shelf_reason=reason, shelved_by=who)


def unshelve(alarm: Alarm) -> Change:
    """One that is still active comes back unacknowledged.

    One that has cleared needs nobody any more, provided that somebody saw it: whoever shelved it did.
    """
    if alarm.shelved_until is None:
        return Change(alarm)
    attention: dict[str, Any] = {}
    if alarm.state == "active":
        attention = UNACKNOWLEDGED
    elif alarm.shelved_by and not alarm.acknowledged:
        attention = {"acknowledged": True, "acknowledged_by": alarm.shelved_by}
    return Change(alarm).then(
        "unshelved", shelved_until=None, shelf_reason=None, shelved_by=None, **attention
    )


def label(alarm: Alarm, fault: str | None) -> Change:
    """Name the fault that was behind it, for classifiers to learn from."""
    return Change(alarm) if fault == alarm.label else Change(alarm).then("labelled", label=fault)


def describe(event: str, alarm: Alarm) -> dict[str, Any]:
    """An event's `detail`: enough to act on it without fetching the alarm."""
    detail: dict[str, Any] = {}
    for name in ("kind", "subject", "priority", "message", *_EVENT_FIELDS.get(event, ())):
        value = getattr(alarm, name)
        detail[name] = clock.rfc3339(value) if type(value) is int else value
    return detail


_EVENT_FIELDS = {
    "raised": ("raised_at", "top_tag", "shelved_until"),
    "revised": ("started_at", "raised_at", "cleared_at"),  # late rows moved its times
    "cleared": ("cleared_at",),
    "culprit_changed": ("top_tag", "leading_tag"),
    "unshelved": ("acknowledged",),
    "shelved": ("shelved_until", "shelf_reason"),
    "labelled": ("label",),
}
