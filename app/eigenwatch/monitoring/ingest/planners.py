"""Plans a batch before its commit, so that scoring goes on while the committer waits for the disk.

Threads that share the interpreter slow each other. So the event loop does this work, except where it would
be held up for long, or where a library works for milliseconds without the interpreter.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import NoReturn

from eigenwatch.domain.errors import ClockError, UnavailableError
from eigenwatch.monitoring.ingest.delivery import Batch, Plan, plan, read_batch
from eigenwatch.monitoring.store import Store
from eigenwatch.tables import format_of, is_compressed

SMALL_BODY = 2**14  # bytes; up to here, handing a plan over costs more than making it
LARGE_BODY = 2**20


def _no_database() -> NoReturn:
    raise UnavailableError


class Planners:
    def __init__(self, store: Store, future_tolerance: int) -> None:
        self._store = store
        self._tolerance = future_tolerance
        # Apart, so that an ordinary batch never waits behind somebody's bulk load.
        self._for_bulk = ThreadPoolExecutor(2, "bulk")
        self._for_slow = ThreadPoolExecutor(4, "slow")
        self._for_csv = ThreadPoolExecutor(2, "csv")

    async def plan_ahead(self, batch: Batch) -> Plan | None:
        """None leaves it to the committer."""
        body, in_thread = batch.upload.body, asyncio.get_running_loop().run_in_executor
        if len(body) > LARGE_BODY or is_compressed(body):
            pool = self._for_bulk if len(body) > LARGE_BODY else self._for_slow
            with suppress(ClockError):  # it counts against the feed, which takes the monitor's lock
                return await in_thread(pool, self._plan_from_database, batch)
            return None
        if len(body) <= SMALL_BODY or not (monitor := self._store.last_seen(batch.monitor)):
            return None
        with suppress(Exception):  # the monitor may have changed, so only a failure under the lock counts
            if format_of(body, batch.upload.content_type) == "csv":
                samples = await in_thread(self._for_csv, read_batch, monitor, batch)
            else:
                samples = read_batch(monitor, batch)
            make_plan = partial(plan, _no_database, monitor, batch, samples, self._tolerance)
            is_slow = monitor.watch.model.is_slow_on(samples[0].values)
            return await in_thread(self._for_slow, make_plan) if is_slow else make_plan()
        return None

    def close(self) -> None:
        for pool in (self._for_bulk, self._for_slow, self._for_csv):
            pool.shutdown()

    def _plan_from_database(self, batch: Batch) -> Plan:
        with self._store.read() as db:
            monitor = self._store.monitor(db, batch.monitor)
            return plan(lambda: db, monitor, batch, read_batch(monitor, batch), self._tolerance)
