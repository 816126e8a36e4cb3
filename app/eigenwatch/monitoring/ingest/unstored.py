"""A monitor whose batches cannot be stored is unwatched, and gets a feed alarm as soon as one fits."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from eigenwatch.domain import clock
from eigenwatch.domain.errors import NotFoundError
from eigenwatch.domain.lifecycle import Finding
from eigenwatch.monitoring.ingest.committer import Done, Ingest
from eigenwatch.monitoring.ingest.delivery import Batch, Receipt
from eigenwatch.monitoring.store import Store, Transaction
from eigenwatch.storage import alarms
from eigenwatch.storage.alarms import AlarmFilter
from eigenwatch.storage.database import CannotStoreError, Outage

_MESSAGE = "Samples arrive, but cannot be stored. Check the database, and the room on its disk."
_AT_ONCE = 100  # monitors in one transaction


class Intake(Ingest):
    """Turns batches away from a full disk, and notes whose could not be stored."""

    def __init__(self, store: Store, future_tolerance: int) -> None:
        super().__init__(store, future_tolerance)
        self._database = store.database

    def submit(self, batch: Batch, done: Done) -> None:
        def note(result: Receipt | Exception) -> object:
            self._note(batch.monitor, result)
            return done(result)

        with self._noting(batch.monitor):
            super().submit(batch, note)

    async def take(self, batch: Batch) -> Receipt:
        with self._noting(batch.monitor):
            receipt = await super().take(batch)
        self._note(batch.monitor, receipt)
        return receipt

    @contextmanager
    def _noting(self, name: str) -> Iterator[None]:
        try:
            self._database.require_room()
            yield
        except CannotStoreError as error:
            self._note(name, error)
            raise

    def _note(self, name: str, result: Receipt | Exception) -> None:
        outage = self._database.unstored.get(name)
        if isinstance(result, CannotStoreError):
            now = clock.now()
            self._database.unstored[name] = Outage(outage.first if outage else now, now)
        elif outage and isinstance(result, Receipt):
            self._database.unstored[name] = outage._replace(is_over=True)


def raise_alarms(store: Store) -> None:
    unstored = store.database.unstored
    waiting = list(unstored.copy().items())
    for start in range(0, len(waiting), _AT_ONCE):
        some = dict(waiting[start : start + _AT_ONCE])
        with store.transaction(*some) as transaction:
            for name, outage in some.items():
                with suppress(NotFoundError):
                    _raise_alarm(transaction, name, outage)
        for name in some:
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
