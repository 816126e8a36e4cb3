"""Keeps a message that kills or wedges the process from doing so for ever.

The broker marks what it delivers again. Such a message is tried alone, with a note in the database that
outlives the process; so a death is laid to that message, and never to those that were in flight beside it.
"""

import faulthandler
import hashlib
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from paho.mqtt.client import MQTTMessage

from eigenwatch.domain.errors import InvalidError, UnavailableError
from eigenwatch.storage import attempts
from eigenwatch.storage.database import Database

MOST_DEATHS = 2  # one may be chance
STALL_SECONDS = 300  # far beyond the time after which the database gives up
_STDERR = 2


class Trials:
    def __init__(self, database: Database, holder: str) -> None:
        self._database = database
        self._holder = holder
        self._lock = threading.Lock()
        self._has_note = False
        self._fatal: set[str] = set()

    def recall(self) -> None:
        """Before each connection: learn which messages other processes have died of."""
        with self._database.read() as db:
            self._fatal = attempts.repeated(db, MOST_DEATHS)

    def refuse_if_fatal(self, message: MQTTMessage) -> None:
        """Whether the broker delivers it again or a collector publishes it anew."""
        if self._fatal and _digest(message) in self._fatal:
            raise InvalidError(
                f"The service died or hung {MOST_DEATHS} times on this message alone, so it is dropped. "
                f"It has {len(message.payload):,} bytes and begins {message.payload[:200]!r}."
            )

    @contextmanager
    def of(self, message: MQTTMessage) -> Iterator[None]:
        try:
            with self._lock:
                self._has_note = True
                with self._database.write() as db:
                    attempts.end(db, self._holder)
                    attempts.begin(db, _digest(message), self._holder)
                yield
        finally:
            with suppress(UnavailableError):
                self.tidy()

    def tidy(self) -> None:
        """Delete the note of a trial that is over. Call it again after an outage, or it counts as a death."""
        if self._has_note and self._lock.acquire(blocking=False):
            try:
                with self._database.write() as db:
                    attempts.end(db, self._holder)
                self._has_note = False
            finally:
                self._lock.release()


def _digest(message: MQTTMessage) -> str:
    return hashlib.sha256(message.topic.encode() + b"\0" + message.payload).hexdigest()


class Watchdog:
    """Ends the process, with each thread's stack in the log, when messages wait and none gets done.

    A thread cannot be stopped, and faulthandler's timer runs even while one holds the interpreter.
    """

    def __init__(self) -> None:
        self._wound_at: float | None = None

    def wind(self) -> None:
        now = time.monotonic()
        if self._wound_at is None or now > self._wound_at + 1:  # each winding starts a thread
            self._wound_at = now
            faulthandler.dump_traceback_later(STALL_SECONDS, file=_STDERR, exit=True)

    def stop(self) -> None:
        self._wound_at = None
        faulthandler.cancel_dump_traceback_later()
