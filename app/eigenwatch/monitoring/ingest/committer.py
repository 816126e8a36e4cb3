"""Takes deliveries in, commits those that wait together (group commit), and only then answers them.

Each monitor has a lane: its deliveries, in their order. One thread at a time has the lane. The committer
reads and scores, then locks and writes, and lends the lane to a pool where the first two would be costly. A
lane that is in a pool, or whose monitor is locked, holds up no other.

The site has a lane too, which is always in a pool, and there waits for the locks of all its monitors.
Deliveries to the site and to its members wait for each other, so that they keep their order.
"""

import asyncio
import itertools
import math
import queue
import threading
import time
from collections.abc import Container, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from copy import copy
from functools import cache, partial

from eigenwatch.domain.errors import EigenwatchError, UnavailableError, detached
from eigenwatch.monitoring.ingest import unstored
from eigenwatch.monitoring.ingest.delivery import SITE, Delivery, Done, Receipt, Result, SiteReceipt, Ticket
from eigenwatch.monitoring.ingest.drafting import Drafter, draft_following
from eigenwatch.monitoring.ingest.site import SiteTurn
from eigenwatch.monitoring.site.routing import Router
from eigenwatch.monitoring.store import Store, Transaction
from eigenwatch.storage import deliveries, monitors
from eigenwatch.storage.database import CannotStoreError

MOST_WAITING = 2000  # deliveries; past this, a quick refusal serves a client better than a longer queue
MOST_LANES = 200  # that join a commit while it is drafted, and again while it waits for the lock
LONGEST_TURN = 0.05  # seconds of one lane's work in one commit
RETRY_LOCKED = 0.01  # seconds
DRAFTS_APART = 2  # once so many have gone stale, a costly delivery is scored under its monitor's lock

_TOO_MANY = "Too many batches are waiting. Send this one again, or send larger ones."
_LOCKED = "The monitor is locked. Send the batch again."

Lanes = dict[str, list[Ticket]]  # by monitor


class Ingest:
    def __init__(self, store: Store, future_tolerance: int) -> None:
        self._store = store
        self._tolerance = future_tolerance
        self._router = Router(store)
        self._drafter = Drafter(store.cache)
        self._numbers = itertools.count()
        self._lanes: Lanes = {}
        self._waiting = 0
        self._changed = threading.Condition()  # guards the two above
        self._ready: queue.SimpleQueue[str] = queue.SimpleQueue()  # lanes for the committer
        # Two, so that an ordinary delivery never waits behind somebody's bulk load.
        self._for_bulk, self._for_slow = ThreadPoolExecutor(2, "bulk"), ThreadPoolExecutor(4, "slow")
        self._for_site = ThreadPoolExecutor(1, "site")
        self._committer = threading.Thread(target=self._run, name="committer", daemon=True)
        self._committer.start()

    def submit(self, delivery: Delivery, done: Done) -> None:
        """`done` is called on any thread: with the receipt once that is committed, or with the failure."""
        pass_on = self._set_apart if delivery.is_slow_to_read or delivery.monitor == SITE else self._ready.put
        with self._changed:
            if self._waiting >= MOST_WAITING:
                raise UnavailableError(_TOO_MANY)
            self._waiting += 1
            lane = self._lanes.setdefault(delivery.monitor, [])
            lane.append(Ticket(delivery, done, self._tolerance, next(self._numbers)))
            if len(lane) == 1:
                pass_on(delivery.monitor)

    def deliver(self, delivery: Delivery) -> Receipt | SiteReceipt:
        """Blocks until it is committed, or raises the failure."""
        answered: Future[Result] = Future()
        self.submit(delivery, answered.set_result)
        return _receipt(answered.result())

    def position(self, source: str) -> str | None:
        """Where the source resumes: at the checkpoint of its last delivery that was stored."""
        with self._store.read() as db:
            return deliveries.position(db, source)

    async def take(self, delivery: Delivery) -> Receipt | SiteReceipt:
        loop = asyncio.get_running_loop()
        answered: asyncio.Future[Result] = loop.create_future()

        def settle(result: Result) -> None:
            if not answered.cancelled():
                answered.set_result(result)

        self.submit(delivery, lambda result: loop.call_soon_threadsafe(settle, result))
        return _receipt(await answered)

    def close(self) -> None:
        """Returns once all that was submitted is answered."""
        with self._changed:
            self._changed.wait_for(lambda: not self._lanes)
        self._ready.put("")
        self._committer.join()
        self._drafter.close()
        self._for_bulk.shutdown()
        self._for_slow.shutdown()
        self._for_site.shutdown()

    def _run(self) -> None:
        left: list[str] = []
        while True:
            with suppress(queue.Empty):
                left.append(self._ready.get(timeout=RETRY_LOCKED if left else None))
            if not self._lanes:  # only `close` wakes it without work
                return
            lanes = {name: self._lanes[name][:] for name in left}
            firsts, until = [lane[0] for lane in lanes.values()], time.monotonic() + LONGEST_TURN
            self._drafter.draft(firsts, partial(self._add_ready, lanes, len(left) + MOST_LANES), until)
            left = self._commit(lanes, grows=True)
            del lanes, firsts  # a large delivery must not stay in memory until the next comes

    def _add_ready(self, lanes: Lanes, most: int) -> list[Ticket]:
        """Returns the first delivery of each lane that it adds."""
        names = [self._ready.get() for _ in range(min(self._ready.qsize(), most - len(lanes)))]
        lanes |= {name: self._lanes[name][:] for name in names}
        return [lanes[name][0] for name in names]

    def _set_apart(self, name: str) -> None:
        if name == SITE:
            self._for_site.submit(self._serve_site)
        else:
            pool = self._for_bulk if self._lanes[name][0].delivery.is_bulk else self._for_slow
            pool.submit(self._draft_apart, name)

    def _serve_site(self) -> None:
        turn = SiteTurn(self._store)
        try:
            self._store.database.require_room()
            with self._store.read() as db:
                routing = self._router.routing(db)
            with self._changed:
                self._changed.wait_for(lambda: self._lanes[SITE][0].number < self._first_of(routing.members))
                before = self._first_of(routing.members)
                tickets = [ticket for ticket in self._lanes[SITE] if ticket.number < before]
            turn.prepare(tickets, self._router, time.monotonic() + LONGEST_TURN)
            results = turn.commit()
        except Exception as error:
            results = [error]
        unstored.note_site(self._store, turn.monitors or self._router.last_seen.members, results)
        self._answer(SITE, results)

    def _first_of(self, names: Container[str]) -> float:
        """The number of the earliest delivery that waits for any of these monitors."""
        return min((lane[0].number for name, lane in self._lanes.items() if name in names), default=math.inf)

    def _before_site(self, lanes: Lanes, transaction: Transaction) -> Lanes:
        """The deliveries that no earlier one to the site must precede."""
        if not (site := self._lanes.get(SITE, [])[:1]):
            return lanes
        joined, first = {row.name for row in monitors.joined(transaction.db, lanes)}, site[0].number
        due = {
            name: [t for t in lane if t.number < first or name not in joined] for name, lane in lanes.items()
        }
        return {name: lane for name, lane in due.items() if lane}

    def _draft_apart(self, name: str) -> None:
        """On the monitor as last seen, without its lock. The commit finds out whether that still holds."""
        ticket = self._lanes[name][0]
        ticket.times_apart += 1
        if ticket.times_apart <= DRAFTS_APART:
            try:
                self._store.database.require_room()
                with ExitStack() as stack:
                    connect = cache(lambda: stack.enter_context(self._store.read()))
                    known = None if ticket.delivery.is_bulk else self._store.cache.get(name)
                    draft = ticket.draft_on(known or self._store.monitor(connect(), name), connect, "slow")
                draft_following(draft, self._lanes[name][1:], time.monotonic() + LONGEST_TURN)
            except Exception as error:
                return self._answer(name, [error])
        elif not self._commit({name: [ticket]}, quick=False):
            return None
        self._ready.put(name)

    def _commit(self, lanes: Lanes, *, quick: bool = True, grows: bool = False) -> list[str]:
        """Give each lane a turn in one transaction, and pass it on; but return those that are locked."""
        try:
            self._store.database.require_room()
            with self._store.transaction() as transaction:
                if grows:  # by what came while another worker had SQLite's lock
                    self._add_ready(lanes, len(lanes) + MOST_LANES)
                due = self._before_site(lanes, transaction)
                busy = transaction.lock(due, wait=False)
                turns = {name: _turn(transaction, due[name], quick) for name in due if name not in busy}
        except Exception as error:
            if not isinstance(error, UnavailableError) and sum(map(len, lanes.values())) > 1:
                # One by one, so that only the delivery at fault fails.
                return [name for name in lanes if self._commit({name: lanes[name][:1]}, quick=quick)]
            turns = {name: [error] * len(lane) for name, lane in lanes.items()}
        for name, lane in lanes.items():
            if name not in turns and time.monotonic() > lane[0].came_at + self._store.database.patience:
                turns[name] = [CannotStoreError(_LOCKED)] * len(lane)
            if turns.get(name):
                self._answer(name, turns[name])
            elif name in turns:
                self._set_apart(name)
        return [name for name in lanes if name not in turns]

    def _answer(self, name: str, results: Sequence[Result]) -> None:
        """The lane's first deliveries. Their senders hear of a failure before the next can be stored."""
        lane = self._lanes[name]
        for ticket, result in zip(lane, results, strict=False):
            if name != SITE:
                unstored.note(self._store, name, result)
            ticket.done(detached(result) if isinstance(result, EigenwatchError) else result)
        with self._changed:
            del lane[: len(results)]
            self._waiting -= len(results)
            if not lane:
                del self._lanes[name]
            elif name == SITE:
                self._set_apart(name)
            else:
                self._ready.put(name)
            self._changed.notify_all()


def _receipt(result: Result) -> Receipt | SiteReceipt:
    if isinstance(result, Exception):
        raise copy(result) if isinstance(result, EigenwatchError) else result  # so that it stays detached
    return result


def _turn(transaction: Transaction, lane: list[Ticket], quick: bool) -> list[Result]:
    """Write the lane's deliveries until one is too costly, or the time is up."""
    results: list[Result] = []
    until = time.monotonic() + LONGEST_TURN
    for ticket in lane:
        if (results and time.monotonic() > until) or (result := ticket.write(transaction, quick)) is None:
            break
        results.append(result)
    return results
