"""A monitor whose batches cannot be stored is unwatched, and gets a feed alarm as soon as one fits."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from eigenwatch.domain import clock
from eigenwatch.domain.errors import NotFoundError
from eigenwatch.domain.lifecycle import Finding
from eigenwatch.monitoring.store import Store, Transaction
from eigenwatch.storage import alarms
from eigenwatch.storage.alarms import AlarmFilter
from eigenwatch.storage.database import CannotStoreError, Outage

_MESSAGE = "Samples arrive, but cannot be stored. Check the database, and the room on its disk."
_AT_ONCE = 100  # monitors in one transaction


def note(store: Store, name: str, result: object) -> None:
    """Call it with what became of each delivery."""
    unstored = store.database.unstored
    outage = unstored.get(name)
    if isinstance(result, CannotStoreError):
        now = clock.now()
        unstored[name] = Outage(outage.first if outage else now, now)
    elif outage and not isinstance(result, Exception):
        unstored[name] = outage._replace(is_over=True)


def note_site(store: Store, names: Iterable[str], results: Sequence[object]) -> None:
    """Likewise for the site's deliveries to these monitors."""
    if store.database.unstored or any(isinstance(result, CannotStoreError) for result in results):
        for name in names:
            for result in results:
                note(store, name, result)


def raise_alarms(store: Store) -> None:
    unstored = store.database.unstored
    waiting = list(unstored.copy().items())
    for start in range(0, len(waiting), _AT_ONCE):
        some = dict(waiting[start : start + _AT_ONCE])
        with store.transaction() as transaction:
            free = some.keys() - transaction.lock(some, wait=False)
            for name in free:
                with suppress(NotFoundError):
                    _raise_alarm(transaction, name, some[name])
        for name in free:
            del unstored[name]


def _raise_alarm(transaction: Transaction, name: str, outage: Outage) -> None:
    """The next live rows clear it. If they have come already, it is for the record."""
    monitor, now = transaction.monitor(name), clock.now()
    feed = monitor.state.feed
    if feed.alarm or monitor.watch.out_of_service:
        return
    is_over = outage.is_over or outage.last < feed.fed_at <= now
    began = min(outage.first, now)
    if is_over and alarms.page(transaction.db, AlarmFilter(monitor=name, kind="feed", start=began), None, 1):
        return  # an alarm that has cleared meanwhile covers it
    finding = Finding("feed", began, began, now if is_over else None, details={"message": _MESSAGE})
    if not is_over:
        monitor = replace(monitor, state=replace(monitor.state, feed=replace(feed, alarm="stopped")))
    transaction.report(monitor, [finding])
