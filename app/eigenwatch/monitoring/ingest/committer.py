"""Takes batches in. One thread commits all that are waiting together, and only then are they answered.

So that scoring can go on while that thread waits for the disk, a larger batch is planned beforehand, on the
monitor as last seen. Under the monitor's lock, the plan is made again if the monitor has changed.
"""

import asyncio
import queue
import threading
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from eigenwatch.domain import clock
from eigenwatch.domain.errors import ClockError, EigenwatchError, UnavailableError
from eigenwatch.monitoring.ingest.delivery import Batch, Plan, Receipt, plan, read_batch
from eigenwatch.monitoring.ingest.gathering import Gathering
from eigenwatch.monitoring.ingest.planners import Planners
from eigenwatch.monitoring.store import Store, Transaction
from eigenwatch.monitoring.stream import feed
from eigenwatch.storage import idempotency

MOST_WAITING = 2000  # batches; past this, a quick refusal serves a client better than a longer queue
MOST_PER_COMMIT = 200

Done = Callable[[Receipt | Exception], object]


class _Waiting(NamedTuple):
    batch: Batch
    done: Done
    plan: Plan | None = None


class Ingest:
    def __init__(self, store: Store, future_tolerance: int) -> None:
        self._store = store
        self._tolerance = future_tolerance
        self._queue: queue.SimpleQueue[list[_Waiting] | None] = queue.SimpleQueue()
        self._gathering: Gathering[_Waiting] = Gathering(self._queue.put)
        self._admitted: set[Done] = set()
        self._planners = Planners(store, future_tolerance)
        self._committer = threading.Thread(target=self._run, name="committer", daemon=True)
        self._committer.start()

    def submit(self, batch: Batch, done: Done) -> None:
        """For a thread that sends batches without waiting; they keep their order.

        Each batch needs a `done` of its own. It is called on another thread: with the receipt once that is
        committed, or with the failure.
        """
        self._queue.put([self._admit(batch, done)])

    async def take(self, batch: Batch) -> Receipt:
        loop = asyncio.get_running_loop()
        answered: asyncio.Future[Receipt | Exception] = loop.create_future()

        def settle(result: Receipt | Exception) -> None:
            self._gathering.done()
            if not answered.cancelled():
                answered.set_result(result)

        waiting = self._admit(batch, lambda result: loop.call_soon_threadsafe(settle, result))
        try:
            planned = await self._planners.plan_ahead(batch)
        except BaseException:
            self._admitted.discard(waiting.done)
            raise
        self._gathering.add(_Waiting(batch, waiting.done, planned))
        if isinstance(result := await answered, Exception):
            raise result
        return result

    def close(self) -> None:
        """Finish what the committer has been handed. Call it once no request waits for an answer."""
        self._planners.close()
        self._queue.put(None)
        self._committer.join()

    def _admit(self, batch: Batch, done: Done) -> _Waiting:
        if len(self._admitted) >= MOST_WAITING:
            raise UnavailableError("Too many batches are waiting. Send this one again, or send larger ones.")
        self._admitted.add(done)
        return _Waiting(batch, done)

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
                samples = read_batch(monitor, batch)
                planned = plan(transaction.with_chunks, monitor, batch, samples, self._tolerance)
        except ClockError as refusal:
            after, findings = feed.refused(monitor.watch, monitor.state, clock.now())
            if after != monitor.state.feed:
                transaction.report(replace(monitor, state=replace(monitor.state, feed=after)), findings)
            return refusal
        except EigenwatchError as refusal:
            return refusal  # nothing of this batch has been written
        if planned.stamped:
            idempotency.insert(transaction.db, monitor.id, planned.stamped)
        outcome = feed.after_batch(monitor.watch, monitor.state, planned.outcome, clock.now())
        alarms = transaction.apply(monitor, outcome, planned.entry)
        return Receipt(monitor.name, monitor.watch, outcome, alarms, planned.warnings)

    def _answer(self, waiting: _Waiting, result: Receipt | Exception) -> None:
        self._admitted.discard(waiting.done)
        waiting.done(result)
