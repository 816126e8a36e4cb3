"""Takes a route's events to one target. Its place in the event log moves only once the target has them."""

import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from eigenwatch.domain import clock
from eigenwatch.domain.alarm import Alarm
from eigenwatch.monitoring.runner import Tenure
from eigenwatch.notifications import messages
from eigenwatch.notifications.backlog import backlog
from eigenwatch.notifications.messages import Message
from eigenwatch.notifications.routes import Route
from eigenwatch.storage import alarms
from eigenwatch.storage.database import Database
from eigenwatch.storage.events import Event

log = logging.getLogger(__name__)

# Seconds
LOOK_EVERY = 0.5
NOTE_EVERY = 10  # the place among other routes' events; each note takes the writers' lock
LONGEST_BACK_OFF = 60
FLOOD_WINDOW = 600


@dataclass(frozen=True)
class Target:
    route: str
    name: str
    service: str  # as Apprise calls it, such as E-Mail
    rules: Route
    send: Callable[[Message], str | None]  # returns the cause of a failure

    @property
    def lease(self) -> str:
        return f"notifications/{self.route}/{self.name}"


class Courier:
    def __init__(self, database: Database, target: Target, console: str, tenure: Tenure) -> None:
        self._database, self._target, self._console, self._tenure = database, target, console, tenure
        self._place = tenure.lease.published
        self._told: deque[float] = deque(maxlen=target.rules.digest_after)  # when, for the latest events
        self._next_digest = self._next_note = 0.0
        self._back_off = 0

    def run(self) -> None:
        while not self._tenure.over.wait(self._step()):
            pass
        if self._place > self._tenure.lease.published:
            self._tenure.record(published=self._place)

    def _step(self) -> float:
        """Send a message if one is due. Return the seconds until the next step."""
        rules, now = self._target.rules, time.monotonic()
        with self._database.read() as db:
            waiting, through = backlog(db, rules, self._place)
        if not waiting:
            self._pass_over(through)
            return LOOK_EVERY
        is_flood = len(waiting) + sum(at > now - FLOOD_WINDOW for at in self._told) > rules.digest_after
        if not is_flood:
            waiting, through = waiting[:1], waiting[0].id
        elif now < self._next_digest:
            return self._next_digest - now
        if failure := self._target.send(self._compose(waiting)):
            return self._failed(failure)
        self._told.extend([now] * len(waiting))
        if is_flood:
            self._next_digest = now + rules.digest_seconds
        self._delivered(through)
        return 0

    def _compose(self, events: list[Event]) -> Message:
        with self._database.read() as db:

            def alarm_of(event: Event) -> Alarm | None:
                return None if event.alarm_id is None else alarms.find(db, event.alarm_id)

            if len(events) > 1:
                return messages.digest(events, alarm_of, self._console)
            return messages.single(events[0], alarm_of(events[0]), self._console)

    def _pass_over(self, through: int) -> None:
        """Nothing waits, so nothing fails either: what did may have been shelved."""
        self._place, lease = through, self._tenure.lease
        if lease.failure or (through > lease.published and time.monotonic() >= self._next_note):
            self._next_note = time.monotonic() + NOTE_EVERY
            self._tenure.record(published=through, failure=None)

    def _delivered(self, through: int) -> None:
        if self._tenure.lease.failure:
            log.info("the target %s of the route %s works again", self._target.name, self._target.route)
        self._place, self._back_off = through, 0
        self._tenure.record(published=through, succeeded_at=clock.now(), failure=None)

    def _failed(self, cause: str) -> float:
        if cause != self._tenure.lease.failure:
            log.warning(
                "the target %s of the route %s fails: %s", self._target.name, self._target.route, cause
            )
            self._tenure.record(failure=cause)
        self._back_off = min(2 * self._back_off or 1, LONGEST_BACK_OFF)
        return self._back_off
