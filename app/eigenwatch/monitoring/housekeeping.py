"""What happens without a request. Every worker does it; the monitors' locks make each thing happen once."""

import logging
import threading
from collections.abc import Callable

from msgspec.structs import replace

from eigenwatch import clock
from eigenwatch.errors import EigenwatchError, UnavailableError
from eigenwatch.monitoring.alarms import actions
from eigenwatch.monitoring.history import upkeep
from eigenwatch.monitoring.store import Store
from eigenwatch.monitoring.stream import feed
from eigenwatch.storage import monitors

log = logging.getLogger(__name__)


class Housekeeping:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._listening_since = clock.now()
        self._stop = threading.Event()
        chores: list[tuple[Callable[[], None], float]] = [
            (store.database.checkpoint, 0.1),
            (self._watch_feeds, 0.5),
            (lambda: actions.end_shelves(store), 0.5),
            (lambda: upkeep.merge_small_chunks(store, self._stop), 1),
            (lambda: upkeep.expire(store, self._stop), 600),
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
            except UnavailableError:
                self._listening_since = clock.now()  # no feed could have got through
            except EigenwatchError as error:  # such as a monitor deleted meanwhile
                log.info("housekeeping will try again: %s", error)
            except Exception:
                log.exception("housekeeping failed")
            self._stop.wait(seconds)

    def _watch_feeds(self) -> None:
        with self._store.read() as db:
            overdue = monitors.with_feed_overdue(db, clock.now(), clock.now() - self._listening_since)
        for name in overdue:
            if self._stop.is_set():  # all of a site's feeds may stop at once
                return
            with self._store.transaction(name) as transaction:
                monitor, now = transaction.monitor(name), clock.now()
                if (due := monitor.state.feed.due) is not None and due < now:
                    silent, finding = feed.stopped(monitor.state.feed, now)
                    transaction.report(replace(monitor, state=replace(monitor.state, feed=silent)), [finding])
