"""Work that one process at a time may do, among all workers and replicas: the holder of a lease."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

from eigenwatch.domain import clock
from eigenwatch.domain.errors import UnavailableError
from eigenwatch.storage import leases
from eigenwatch.storage.database import Database
from eigenwatch.storage.leases import Lease

log = logging.getLogger(__name__)

LEASE_SECONDS = 15  # after which a dead process's work is taken over
LONGEST_ROUND = 5  # seconds between two claims


class Tenure:
    """One spell of work under a lease. The work must return once it is `over`."""

    def __init__(self, database: Database, lease: Lease) -> None:
        self.lease = lease
        self.over = threading.Event()
        self._database = database

    def record(self, **columns: Any) -> None:
        """Keep how the work stands, for the API, the metrics and the next holder."""
        self.lease = self.lease._replace(**columns)
        with self._database.write() as db:
            leases.update(db, self.lease.name, self.lease.holder, **columns)


class Runner:
    """Claims the lease in every round, and keeps `work` running while it has it.

    The work has a thread of its own, so that a slow peer cannot cost the lease. If it raises, it starts
    again in the next round. `tidy` is called in every round, with or without the lease, and at the end.
    """

    def __init__(
        self,
        database: Database,
        name: str,
        work: Callable[[Tenure], None],
        seconds: float = LEASE_SECONDS,
        tidy: Callable[[], None] = lambda: None,
    ) -> None:
        self.round = min(seconds / 3, LONGEST_ROUND)
        self._database, self._name, self._work, self._tidy = database, name, work, tidy
        self._holder = uuid.uuid4().hex
        self._term = round(seconds * clock.SECOND)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"lease {name}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()

    def close(self, patience: float | None = None) -> None:
        """Stop, and wait for the work to end. If it outlasts the `patience`, its lease is left to lapse."""
        self.stop()
        self._thread.join(patience)

    def _run(self) -> None:
        while not self._stop.is_set():
            next_round = time.monotonic() + self.round
            self._guarded(self._hold)
            self._stop.wait(next_round - time.monotonic())
        with suppress(UnavailableError):
            self._tidy()
            with self._database.write() as db:
                leases.update(db, self._name, self._holder, expires_at=0)  # so that no successor need wait

    def _hold(self) -> None:
        """Take the lease if it is free, and renew it until it is lost or the work ends."""
        if (lease := self._claim(None)) is None:
            return
        tenure = Tenure(self._database, lease)
        worker = threading.Thread(
            target=self._guarded, args=(self._work, tenure), name=self._name, daemon=True
        )
        worker.start()
        try:
            while not self._stop.wait(self.round) and worker.is_alive() and self._claim(tenure):
                pass
        finally:
            tenure.over.set()
            worker.join()

    def _claim(self, tenure: Tenure | None) -> Lease | None:
        self._tidy()
        with self._database.write() as db:
            connected = tenure is not None and tenure.lease.connected
            return leases.claim(db, self._name, self._holder, clock.now() + self._term, connected=connected)

    def _guarded(self, step: Callable[..., None], *arguments: Any) -> None:
        try:
            step(*arguments)
        except UnavailableError:
            pass  # the database has logged it
        except Exception:
            log.exception("the work under the lease %r failed, and will start again", self._name)


def close_all(runners: Collection[Runner], patience: float) -> None:
    """They stop together, and share the `patience`."""
    deadline = time.monotonic() + patience
    for runner in runners:
        runner.stop()
    for runner in runners:
        runner.close(deadline - time.monotonic())
