"""A delivery to the site: it is read once, and each monitor's part then goes the way of any delivery."""

import logging
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache

from eigenwatch.domain.errors import EigenwatchError, InvalidError, NotFoundError, UnavailableError
from eigenwatch.monitoring.ingest.delivery import (
    Connect,
    FindKey,
    Receipt,
    Result,
    SiteReceipt,
    Ticket,
    refusal_of,
)
from eigenwatch.monitoring.monitor import Monitor
from eigenwatch.monitoring.site.routing import Router, Routing, terms_of
from eigenwatch.monitoring.site.splitting import Split
from eigenwatch.monitoring.store import Store, Transaction
from eigenwatch.storage import deliveries, monitors
from eigenwatch.storage.database import Connection

log = logging.getLogger(__name__)

MOST_CELLS_LOCKED = 2**12  # of a delivery that is scored under the locks, to share a commit
_FAULT = "Scoring failed through a fault in Eigenwatch; the service's log has the details."


class SiteTurn:
    """The site's first waiting deliveries, which share a commit."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._tickets: list[SiteTicket | EigenwatchError] = []

    @property
    def _read(self) -> list["SiteTicket"]:
        return [ticket for ticket in self._tickets if isinstance(ticket, SiteTicket)]

    @property
    def monitors(self) -> set[str]:
        return {name for ticket in self._read for name in ticket.parts}

    def prepare(self, waiting: list[Ticket], router: Router, until: float) -> None:
        """Read as many as there is time for. Only the first can be scored before the locks are held."""
        with self._store.read() as db:
            routing = router.routing(db)
            for ticket in waiting:
                is_first = not self._tickets
                if not is_first and (time.monotonic() > until or ticket.delivery.is_bulk):
                    return
                try:
                    read = SiteTicket(ticket, routing, self._store, db)
                except EigenwatchError as refusal:
                    self._tickets.append(refusal)
                    continue
                except Exception:
                    if is_first:
                        raise
                    return  # it is the next turn's first, and fails alone
                if is_first:
                    read.draft(db)
                elif read.follows_streams or read.cells > MOST_CELLS_LOCKED:
                    return
                self._tickets.append(read)

    def commit(self) -> Sequence[Result]:
        """The results of the first deliveries. There are none if they must be split again."""
        while True:
            try:
                with self._store.transaction(*self.monitors) as transaction:
                    if not all(ticket.is_current(transaction) for ticket in self._read):
                        return []
                    return [t.write(transaction) if isinstance(t, SiteTicket) else t for t in self._tickets]
            except Exception as error:
                if any(ticket.drop_failed_part(error) for ticket in self._read):
                    continue
                if isinstance(error, UnavailableError) or len(self._tickets) == 1:
                    return [error] * len(self._tickets)
                del self._tickets[1:]  # so that only the delivery at fault fails


class SiteTicket:
    """A site's delivery, split by one routing."""

    def __init__(self, ticket: Ticket, routing: Routing, store: Store, db: Connection) -> None:
        self._delivery, self._routing, self._store = ticket.delivery, routing, store
        self._split = Split(
            self._delivery.content, routing, lambda name: store.monitor(db, name).state.latest
        )
        self.follows_streams = self._split.follows_streams
        self.parts = {name: ticket.part(name, parsed) for name, parsed in self._split.tables.items()}
        self.cells = sum(parsed.table.values.size for parsed in self._split.tables.values())
        self._at_work: str | None = None

    def draft(self, db: Connection) -> None:
        """Score without the locks. What this leaves undone, or gets from a stale monitor, `write` does."""
        found = {name: known for name in self.parts if (known := self._store.cache.trusted(name))}
        if len(found) < len(self.parts):
            revisions = monitors.revisions(db, self.parts.keys() - found.keys())
            loaded = {name: self._store.monitor(db, name, revision) for name, revision in revisions.items()}
            self._store.cache.keep(loaded)
            found |= loaded

        def connect() -> Connection:
            return db

        find_key = self._keys(connect, found.values())
        for name, monitor in found.items():
            with suppress(Exception):  # it comes again under the lock, where its cause can be told
                self.parts[name].draft_on(monitor, connect, "all", find_key)

    def is_current(self, transaction: Transaction) -> bool:
        """Whether all its monitors, now locked, still take what they took."""
        members = self._routing.members
        try:
            return all(terms_of(transaction.monitor(name)) == members[name].terms for name in self.parts)
        except NotFoundError:
            return False

    def write(self, transaction: Transaction) -> Result:
        if refusal := refusal_of(self._delivery):
            return refusal
        receipts, refused = [], dict(self._split.refused)
        find_key = self._keys(transaction.with_chunks, [transaction.monitors[name] for name in self.parts])
        for name, part in self.parts.items():
            self._at_work = name
            result = part.write(transaction, quick=False, find_key=find_key)
            if isinstance(result, UnavailableError):
                raise result
            if isinstance(result, EigenwatchError):
                refused[name] = result
            elif isinstance(result, Receipt):
                receipts.append(result)
        self._at_work = None
        transaction.note_checkpoint(self._delivery.checkpoint)
        return SiteReceipt(receipts, refused, self._split.untaken, self._split.warnings)

    def drop_failed_part(self, error: Exception) -> bool:
        """After a rollback: refuse the monitor whose part caused it, if one did, so that the rest can go."""
        name, self._at_work = self._at_work, None
        if name is None or isinstance(error, UnavailableError):
            return False
        log.error("the site feed failed on monitor %r", name, exc_info=error)
        self._split.refused[name] = InvalidError(_FAULT)
        del self.parts[name]
        return True

    def _keys(self, connect: Connect, takers: Collection[Monitor]) -> FindKey:
        """One query for all the monitors, if any of them asks."""
        ids = [monitor.id for monitor in takers]
        found = cache(lambda key: deliveries.find_keys(connect(), ids, key))
        return lambda monitor_id, key: found(key).get(monitor_id)
