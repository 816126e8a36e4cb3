"""What a target has yet to be told."""

from functools import cache
from typing import NamedTuple

from eigenwatch.domain import clock
from eigenwatch.notifications.routes import Route
from eigenwatch.storage import alarms, events
from eigenwatch.storage.database import Connection
from eigenwatch.storage.events import Event

MOST_EVENTS = 10_000  # that are looked through at a time


class Backlog(NamedTuple):
    events: list[Event]
    through: int  # the id of the last event that was looked at


def backlog(db: Connection, route: Route, after: int) -> Backlog:
    newest = events.newest_id(db)
    found = events.of_types(db, *route.types, after=after, limit=MOST_EVENTS) if newest > after else []
    through = found[-1].id if len(found) == MOST_EVENTS else max(after, newest)
    shelved = cache(lambda: set(alarms.shelved_until_before(db, clock.END)))

    def is_news(event: Event) -> bool:
        if event.alarm_id is None:
            return True
        if event.detail.get("shelved_until") or event.alarm_id in shelved():
            return False
        if event.type == "unshelved":
            alarm = alarms.find(db, event.alarm_id)
            return alarm is not None and alarm.state == "active"
        return True

    return Backlog([event for event in found if route.covers(event) and is_news(event)], through)
