"""The wording of notifications, as plain text.

A title holds no free text, as mail headers and chat headings cannot escape it. A monitor's name is safe.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from eigenwatch.domain import clock
from eigenwatch.domain.alarm import Alarm
from eigenwatch.storage.events import Event

CULPRITS = 3
LEAST_SHARE = 0.005  # of the blame; less would show as 0%
DIGEST_LINES = 200

Tone = Literal["info", "success", "warning", "failure"]  # chats show it as a colour

_URGENCY = {"high": 0, "medium": 1, "low": 2}
_WORDS = {
    "unshelved": "back from its shelf",
    "culprit_changed": "has a new culprit",
    "commented": "has a new comment",
    "model_stale": "the model has gone stale",
    "model_activated": "another model is live",
}


class Message(NamedTuple):
    title: str
    lines: list[str]  # the most important first, since a target may have no room for the last
    link: str
    tone: Tone = "info"


def single(event: Event, alarm: Alarm | None, console: str) -> Message:
    """`alarm` is None if the event is about none, or its monitor has been deleted."""
    page = f"alarms/{alarm.id}" if alarm else f"monitors/{quote(event.monitor or '')}"
    return Message(_headline(event), list(_account(event, alarm)), f"{console}/#/{page}", _tone(event))


def digest(events: Sequence[Event], alarm_of: Callable[[Event], Alarm | None], console: str) -> Message:
    ranked = sorted(events, key=lambda event: _URGENCY[event.detail.get("priority", "low")])
    monitors = Counter(event.monitor for event in events)
    where = events[0].monitor if len(monitors) == 1 else f"{len(monitors):,} monitors"
    types = Counter(event.type for event in events).most_common()
    counts = ", ".join(f"{count:,} {type.replace('_', ' ')}" for type, count in types)
    lines = [f"From {_time(events[0].at)} to {_time(events[-1].at)}: {counts}. The most urgent come first."]
    for event in ranked[:DIGEST_LINES]:
        alarm = alarm_of(event)
        gist = next(_culprits(event, alarm), event.detail.get("message", ""))
        lines.append(f"{_headline(event)}. {gist}".strip())
    if len(events) > DIGEST_LINES:
        lines.append(f"There are {len(events) - DIGEST_LINES:,} more.")
    title = f"Digest of {len(events):,} events on {where}"
    return Message(title, lines, f"{console}/#/alarms", _tone(ranked[0]))


def trial(route: str, console: str) -> Message:
    lines = [f"This is a test of the route {route}. Nothing is wrong."]
    return Message("Eigenwatch: test notification", lines, f"{console}/")


def _headline(event: Event) -> str:
    what = _WORDS.get(event.type, event.type.replace("_", " "))
    if event.alarm_id is None:
        return f"{event.monitor}: {what}"
    kind, priority = event.detail["kind"], event.detail["priority"]
    return f"{event.monitor}: {kind} alarm {event.alarm_id} {what} ({priority} priority)"


def _account(event: Event, alarm: Alarm | None) -> Iterator[str]:
    if message := event.detail.get("message"):
        yield message
    yield from _culprits(event, alarm)
    if alarm and alarm.diagnosis and alarm.diagnosis["known"]:
        yield f"Diagnosis: {alarm.diagnosis['fault']} ({alarm.diagnosis['confidence']:.0%})."
    if alarm:
        ending = "" if alarm.cleared_at is None else f", and cleared at {_time(alarm.cleared_at)}"
        yield f"Raised at {_time(alarm.raised_at)}{ending}."
    else:
        yield f"At {_time(event.at)}."
    if event.actor:
        yield f"By {event.actor}."
    for key in ("comment", "reason", "version", "tags"):
        if value := event.detail.get(key):
            yield f"{key.capitalize()}: {', '.join(value) if isinstance(value, list) else value}"


def _culprits(event: Event, alarm: Alarm | None) -> Iterator[str]:
    if alarm:
        blamed = (event.type == "raised" and alarm.first_out) or alarm.contributions
        yield from (_culprit(tag) for tag in blamed[:CULPRITS] if tag["share"] > LEAST_SHARE)


def _culprit(blamed: dict[str, Any]) -> str:
    def amount(value: float) -> str:
        return f"{float(f'{value:.5g}'):.15g} {blamed.get('unit') or ''}".strip()  # no exponent for 101320

    reading = "has no reading" if blamed["value"] is None else f"reads {amount(blamed['value'])}"
    expected = "" if blamed["expected"] is None else f", expected {amount(blamed['expected'])}"
    why = blamed.get("reason") or f"{blamed['share']:.0%} of the blame"
    return f"{blamed['tag']} {reading}{expected} ({why})."


def _tone(event: Event) -> Tone:
    if event.type in ("raised", "unshelved", "widened"):
        return "failure" if event.detail["priority"] == "high" else "warning"
    return "success" if event.type == "cleared" else "info"


def _time(instant: int) -> str:
    return f"{clock.to_datetime(instant):%Y-%m-%d %H:%M:%S} UTC"
