"""What happens without a request. Every worker does it; the monitors' locks make each thing happen once."""

import logging
import threading
import time
from collections.abc import Callable

from msgspec.structs import replace

from eigenwatch.domain import clock
from eigenwatch.domain.errors import EigenwatchError, UnavailableError
from eigenwatch.monitoring.alarms import actions
from eigenwatch.monitoring.history import tidying
from eigenwatch.monitoring.ingest import unstored
from eigenwatch.monitoring.store import Store, Transaction
from eigenwatch.monitoring.stream import feed
from eigenwatch.monitoring.upkeep.schedule import Schedule
from eigenwatch.storage import monitors
from eigenwatch.storage.database import CannotStoreError

log = logging.getLogger(__name__)

EXPIRE_EVERY = 10 * clock.MINUTE
EXPIRE_WHEN_FULL = 3 * clock.SECOND
FEEDS_AT_ONCE = 50  # whose alarms share a commit


class Housekeeping:
    def __init__(self, store: Store, database_url: str) -> None:
        self._store = store
        self._listening_since = _steady()
        self._clock_offset = clock.now() - _steady()
        self._expire_at = _steady()
        self._stop = threading.Event()
        chores: list[tuple[Callable[[], None], float]] = [
            (store.database.checkpoint, 0.1),
            (self._watch_feeds, 0.5),
            (lambda: unstored.raise_alarms(store), 0.5),
            (lambda: actions.end_shelves(store), 0.5),
            (lambda: tidying.merge_small_chunks(store, self._stop), 1),
            (self._make_room, 0.5),
            (Schedule(store, database_url, self._stop).serve_next, 0.5),
        ]
        self._threads = [threading.Thread(target=self._repeat, args=chore, daemon=True) for chore in chores]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def _repeat(self, chore: Callable[[], None], seconds: float) -> None:
        while not self._stop.is_set():
            try:
                chore()
            except CannotStoreError:
                pass  # the service does listen, and a unit that it cannot watch must get its alarm
            except UnavailableError:
                self._listening_since = _steady()  # no feed could have got through
            except EigenwatchError as error:  # such as a monitor deleted meanwhile
                log.info("housekeeping will try again: %s", error)
            except Exception:
                log.exception("housekeeping failed")
            self._stop.wait(seconds)

    def _make_room(self) -> None:
        if self._store.database.is_full():
            self._expire_at = min(self._expire_at, _steady() + EXPIRE_WHEN_FULL)
        if _steady() >= self._expire_at:
            self._expire_at = _steady() + EXPIRE_EVERY
            tidying.expire(self._store, self._stop)

    def _watch_feeds(self) -> None:
        now, steady = clock.now(), _steady()
        if abs(now - steady - self._clock_offset) > clock.SECOND:  # a step of the clock is no silence
            self._listening_since = steady
        self._clock_offset = now - steady
        with self._store.read() as db:
            overdue = monitors.with_feed_overdue(db, now, steady - self._listening_since)
        for start in range(0, len(overdue), FEEDS_AT_ONCE):  # all of a site's feeds may stop together
            if self._stop.is_set():
                return
            some = overdue[start : start + FEEDS_AT_ONCE]
            with self._store.transaction() as transaction:
                busy = transaction.lock(some, wait=False)  # which must not delay the others' alarms
                for name in some:
                    if name not in busy:
                        _raise_if_overdue(transaction, name)


def _raise_if_overdue(transaction: Transaction, name: str) -> None:
    monitor, now = transaction.monitor(name), clock.now()
    watched = monitor.state.feed
    if watched.due is not None and monitors.is_overdue(watched.due, watched.timeout, now):
        silent, findings = feed.stopped(monitor.state, now)
        transaction.report(replace(monitor, state=replace(monitor.state, feed=silent)), findings)


def _steady() -> int:
    """Microseconds on a clock that never steps."""
    return time.monotonic_ns() // 1000
