"""Takes batches in. One thread commits all that are waiting together, and only then are they answered.

So that scoring can go on while that thread waits for the disk, a larger batch is planned beforehand, on the
monitor as last seen. Under the monitor's lock, the plan is made again if the monitor has changed.
"""

import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple, NoReturn

from eigenwatch import clock
from eigenwatch.errors import EigenwatchError, UnavailableError
from eigenwatch.monitoring.ingest.batches import Batch, Plan, Receipt, plan
from eigenwatch.monitoring.store import Store, Transaction
from eigenwatch.monitoring.stream import feed
from eigenwatch.storage import idempotency

MOST_WAITING = 2000  # batches; past this, a quick refusal serves a client better than a longer queue
MOST_PER_COMMIT = 200
# Where a batch is planned, by the bytes of its body. Threads that share the interpreter slow each other,
SMALL_BODY = 2**16  # so up to here the committer does it all;
LARGE_BODY = 2**20  # up to here the event loop; beyond, a third thread, so as to hold up neither.
_COMPRESSED = (b"PK", b"PAR1")  # xlsx and Parquet, which are larger than they look

Done = Callable[[Receipt | Exception], object]


class _Waiting(NamedTuple):
    batch: Batch
    done: Done
    plan: Plan | None = None


def _no_database() -> NoReturn:
    raise UnavailableError


class Ingest:
    def __init__(self, store: Store, future_tolerance: int) -> None:
        self._store = store
        self._tolerance = future_tolerance
        self._queue: queue.SimpleQueue[list[_Waiting] | None] = queue.SimpleQueue()
        self._gathered: list[_Waiting] = []  # in this turn of the event loop
        self._room = threading.BoundedSemaphore(MOST_WAITING)
        self._planners = ThreadPoolExecutor(2, "planner")
        self._committer = threading.Thread(target=self._run, name="committer", daemon=True)
        self._committer.start()

    def submit(self, batch: Batch, done: Done) -> None:
        """For a thread that sends batches without waiting; they keep their order.

        `done` is called on another thread: with the receipt once it is committed, or with the failure.
        """
        self._queue.put([self._admit(batch, done)])

    async def take(self, batch: Batch) -> Receipt:
        loop = asyncio.get_running_loop()
        answered: asyncio.Future[Receipt | Exception] = loop.create_future()

        def settle(result: Receipt | Exception) -> None:
            if not answered.cancelled():
                answered.set_result(result)

        waiting = self._admit(batch, lambda result: loop.call_soon_threadsafe(settle, result))
        body = batch.upload.body
        if len(body) > LARGE_BODY or body.startswith(_COMPRESSED):
            self._planners.submit(self._plan_aside, waiting)
        else:
            if not self._gathered:
                loop.call_soon(self._hand_over)
            self._gathered.append(self._plan_from_cache(waiting) if len(body) > SMALL_BODY else waiting)
        if isinstance(result := await answered, Exception):
            raise result
        return result

    def close(self) -> None:
        """Finish what is waiting."""
        self._planners.shutdown()
        self._queue.put(None)
        self._committer.join()

    def _admit(self, batch: Batch, done: Done) -> _Waiting:
        if not self._room.acquire(blocking=False):
            raise UnavailableError("Too many batches are waiting. Send this one again, or send larger ones.")
        return _Waiting(batch, done)

    def _hand_over(self) -> None:
        self._queue.put(self._gathered)
        self._gathered = []

    def _plan_from_cache(self, waiting: _Waiting) -> _Waiting:
        if monitor := self._store.last_seen(waiting.batch.monitor):
            with suppress(Exception):  # only a failure under the lock counts
                return waiting._replace(plan=plan(_no_database, monitor, waiting.batch, self._tolerance))
        return waiting

    def _plan_aside(self, waiting: _Waiting) -> None:
        try:
            with self._store.read() as db:
                monitor = self._store.monitor(db, waiting.batch.monitor)
                planned = plan(lambda: db, monitor, waiting.batch, self._tolerance)
            self._queue.put([waiting._replace(plan=planned)])
        except Exception as error:
            self._answer(waiting, error)

    def _run(self) -> None:
        while (group := self._queue.get()) is not None:
            while len(group) < MOST_PER_COMMIT and not self._queue.empty():
                if (more := self._queue.get()) is None:
                    self._queue.put(None)
                    break
                group += more
            self._commit(group)
            group = more = None  # a large batch must not stay in memory until the next comes

    def _commit(self, group: list[_Waiting]) -> None:
        results: list[Receipt | Exception]
        try:
            with self._store.transaction(*{waiting.batch.monitor for waiting in group}) as transaction:
                results = [self._apply(transaction, waiting) for waiting in group]
        except Exception as error:
            if len(group) > 1 and not isinstance(error, UnavailableError):
                for waiting in group:  # one by one, so that only the batch at fault fails
                    self._commit([waiting])
                return
            results = [error] * len(group)
        for waiting, result in zip(group, results, strict=True):
            self._answer(waiting, result)

    def _apply(self, transaction: Transaction, waiting: _Waiting) -> Receipt | Exception:
        batch, _, planned = waiting
        if batch.withdrawn and batch.withdrawn.is_set():
            return UnavailableError("The batch was withdrawn. Send it again.")
        try:
            monitor = transaction.monitor(batch.monitor)
            if planned is None or planned.revision != monitor.revision:
                planned = plan(transaction.with_chunks, monitor, batch, self._tolerance)
        except EigenwatchError as refusal:
            return refusal  # nothing of this batch has been written
        if planned.stamped:
            idempotency.insert(transaction.db, monitor.id, planned.stamped)
        outcome = feed.after_batch(monitor.watch, planned.outcome, clock.now())
        alarms = transaction.apply(monitor, outcome)
        return Receipt(monitor.name, monitor.watch, outcome, alarms, planned.warnings)

    def _answer(self, waiting: _Waiting, result: Receipt | Exception) -> None:
        self._room.release()
        waiting.done(result)
