"""Plans a batch before its commit, so that scoring goes on while the committer waits for the disk.

Threads that share the interpreter slow each other. So the event loop does this work, except where it would
be held up for long, or where a library works for milliseconds without the interpreter.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NoReturn

from eigenwatch.errors import UnavailableError
from eigenwatch.monitoring.ingest.batches import Batch, Plan, plan, read_batch
from eigenwatch.monitoring.store import Store

LARGE_BODY = 2**20  # bytes


def _no_database() -> NoReturn:
    raise UnavailableError


class Planners:
    def __init__(self, store: Store, future_tolerance: int) -> None:
        self._store = store
        self._tolerance = future_tolerance
        self._threads = ThreadPoolExecutor(2, "planner")
        self._readers = ThreadPoolExecutor(2, "reader")  # never stuck behind a large batch

    async def plan_ahead(self, batch: Batch) -> Plan | None:
        """None leaves it to the committer."""
        upload, in_thread = batch.upload, asyncio.get_running_loop().run_in_executor
        monitor = self._store.last_seen(batch.monitor)
        if (
            len(upload.body) > LARGE_BODY
            or upload.is_compressed
            or not monitor
            or monitor.watch.model.is_slow
        ):
            return await in_thread(self._threads, self._plan_from_database, batch)
        with suppress(Exception):  # the monitor may have changed, so only a failure under the lock counts
            if upload.is_csv:
                samples = await in_thread(self._readers, read_batch, monitor, batch)
            else:
                samples = read_batch(monitor, batch)
            return plan(_no_database, monitor, batch, samples, self._tolerance)
        return None

    def close(self) -> None:
        self._threads.shutdown()
        self._readers.shutdown()

    def _plan_from_database(self, batch: Batch) -> Plan:
        with self._store.read() as db:
            monitor = self._store.monitor(db, batch.monitor)
            return plan(lambda: db, monitor, batch, read_batch(monitor, batch), self._tolerance)
