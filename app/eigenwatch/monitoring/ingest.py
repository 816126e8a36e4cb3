"""Takes batches in: one thread scores all that are waiting, commits them together, and then answers."""

import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from eigenwatch import clock
from eigenwatch.errors import EigenwatchError, UnavailableError
from eigenwatch.monitoring import feed
from eigenwatch.monitoring.batches import Batch, Plan, Receipt, plan
from eigenwatch.monitoring.store import Store, Transaction
from eigenwatch.storage import idempotency

MOST_WAITING = 2000  # batches; past this, a quick refusal serves a client better than a longer queue
MOST_PER_COMMIT = 200
LARGE_BODY = 2**21  # bytes; a larger one is scored before the lock is taken, so that others need not wait

Done = Callable[[Receipt | Exception], None]


class _Waiting(NamedTuple):
    batch: Batch
    done: Done
    plan: Plan | None = None


class Ingest:
    def __init__(self, store: Store, future_tolerance: int) -> None:
        self._store = store
        self._tolerance = future_tolerance
        self._queue: queue.SimpleQueue[_Waiting | None] = queue.SimpleQueue()
        self._room = threading.BoundedSemaphore(MOST_WAITING)
        self._planners = ThreadPoolExecutor(2, "planner")
        self._committer = threading.Thread(target=self._run, name="committer", daemon=True)
        self._committer.start()

    def submit(self, batch: Batch, done: Done) -> None:
        """`done` is called on another thread: with the receipt once it is committed, or with the failure."""
        if not self._room.acquire(blocking=False):
            raise UnavailableError("Too many batches are waiting. Send this one again, or send larger ones.")
        if len(batch.upload.body) > LARGE_BODY:
            self._planners.submit(self._plan_ahead, _Waiting(batch, done))
        else:
            self._queue.put(_Waiting(batch, done))

    async def take(self, batch: Batch) -> Receipt:
        loop = asyncio.get_running_loop()
        answered: asyncio.Future[Receipt | Exception] = loop.create_future()

        def settle(result: Receipt | Exception) -> None:
            if not answered.cancelled():
                answered.set_result(result)

        def done(result: Receipt | Exception) -> None:
            loop.call_soon_threadsafe(settle, result)

        self.submit(batch, done)
        if isinstance(result := await answered, Exception):
            raise result
        return result

    def close(self) -> None:
        """Finish what is waiting."""
        self._planners.shutdown()
        self._queue.put(None)
        self._committer.join()

    def _plan_ahead(self, waiting: _Waiting) -> None:
        try:
            with self._store.read() as db:
                monitor = self._store.monitor(db, waiting.batch.monitor)
                planned = plan(lambda: db, monitor, waiting.batch, self._tolerance)
            self._queue.put(waiting._replace(plan=planned))
        except Exception as error:
            self._answer(waiting, error)

    def _run(self) -> None:
        while True:
            taken = [self._queue.get()]
            while len(taken) < MOST_PER_COMMIT and not self._queue.empty():
                taken.append(self._queue.get())
            if group := [waiting for waiting in taken if waiting is not None]:
                self._commit(group)
            if len(group) < len(taken):
                return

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
        try:
            monitor = transaction.monitor(batch.monitor)
            if planned is None or planned.revision != monitor.revision:
                planned = plan(transaction.with_chunks, monitor, batch, self._tolerance)
        except EigenwatchError as refusal:
            return refusal  # nothing of this batch has been written
        if planned.stamped:
            idempotency.insert(transaction.db, monitor.id, planned.stamped)
        outcome = feed.after_batch(monitor.watch, planned.outcome, clock.now())
        alarms = transaction.apply(monitor, outcome, planned.chunks)
        return Receipt(monitor.name, monitor.watch, outcome, alarms, planned.warnings)

    def _answer(self, waiting: _Waiting, result: Receipt | Exception) -> None:
        self._room.release()
        waiting.done(result)
