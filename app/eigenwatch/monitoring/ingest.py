"""Takes batches in. One thread commits all that are waiting together, and only then are they answered.

So that scoring can go on while that thread waits for the disk, a batch is planned beforehand on the monitor
as last seen. Under the monitor's lock, the plan is made again if the monitor has changed.
"""

import asyncio
import queue
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple, NoReturn

from eigenwatch import clock
from eigenwatch.errors import EigenwatchError, UnavailableError
from eigenwatch.monitoring import feed
from eigenwatch.monitoring.batches import Batch, Plan, Receipt, plan
from eigenwatch.monitoring.store import Store, Transaction
from eigenwatch.storage import idempotency

MOST_WAITING = 2000  # batches; past this, a quick refusal serves a client better than a longer queue
MOST_PER_COMMIT = 200
LARGE_BODY = 2**20  # bytes; planning a larger one would hold up the caller's thread

Done = Callable[[Receipt | Exception], None]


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
        self._queue: queue.SimpleQueue[_Waiting | None] = queue.SimpleQueue()
        self._unanswered: Counter[str] = Counter()  # by monitor
        self._room = MOST_WAITING
        self._counting = threading.Lock()
        self._planners = ThreadPoolExecutor(2, "planner")
        self._committer = threading.Thread(target=self._run, name="committer", daemon=True)
        self._committer.start()

    def submit(self, batch: Batch, done: Done) -> None:
        """`done` is called on another thread: with the receipt once it is committed, or with the failure.

        A monitor's batches keep their order, if none is larger than LARGE_BODY.
        """
        with self._counting:
            if not self._room:
                raise UnavailableError(
                    "Too many batches are waiting. Send this one again, or send larger ones."
                )
            self._room -= 1
            self._unanswered[batch.monitor] += 1
            is_next = self._unanswered[batch.monitor] == 1
        if len(batch.upload.body) > LARGE_BODY:
            self._planners.submit(self._plan_large, _Waiting(batch, done))
        else:
            self._queue.put(_Waiting(batch, done, self._plan_small(batch) if is_next else None))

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

    def _plan_small(self, batch: Batch) -> Plan | None:
        if monitor := self._store.last_seen(batch.monitor):
            with suppress(Exception):  # only a failure under the lock counts
                return plan(_no_database, monitor, batch, self._tolerance)
        return None

    def _plan_large(self, waiting: _Waiting) -> None:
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
            del taken, group  # a large batch must not stay in memory until the next comes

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
        alarms = transaction.apply(monitor, outcome, planned.chunks)
        return Receipt(monitor.name, monitor.watch, outcome, alarms, planned.warnings)

    def _answer(self, waiting: _Waiting, result: Receipt | Exception) -> None:
        name = waiting.batch.monitor
        with self._counting:
            self._room += 1
            self._unanswered[name] -= 1
            if not self._unanswered[name]:
                del self._unanswered[name]
        waiting.done(result)
