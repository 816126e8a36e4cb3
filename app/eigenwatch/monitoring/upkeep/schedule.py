"""Makes the candidates that fall due: one at a time among all replicas, and outside training's queue."""

import contextlib
import logging
import os
import threading
import uuid
from functools import partial

from eigenwatch.domain import clock
from eigenwatch.domain.errors import ConflictError, EigenwatchError
from eigenwatch.monitoring.fleet import is_stale
from eigenwatch.monitoring.monitor import find_row, tally_of
from eigenwatch.monitoring.store import Store
from eigenwatch.monitoring.training.isolation import run_apart
from eigenwatch.monitoring.upkeep import offers
from eigenwatch.monitoring.upkeep.retraining import Candidate, Retraining
from eigenwatch.storage import leases, monitors, upkeep
from eigenwatch.storage.database import Connection
from eigenwatch.storage.monitors import MonitorRow
from eigenwatch.storage.upkeep import Try
from eigenwatch_models.arrays import Progress

log = logging.getLogger(__name__)

LEASE, LEASE_TIME = "upkeep/candidates", 30 * clock.SECOND
REST = 0.02  # seconds for each monitor between looks, so that a large fleet is no more burden


def due_at(row: MonitorRow, last: Try | None) -> int:
    """When the monitor's next candidate is to be made; `clock.END` for never, as things stand."""
    every, when_stale = row.policy.get("retrain_every_days"), row.policy.get("retrain_when_stale")
    if not (every or when_stale) or row.out_of_service is not None:
        return clock.END
    tally, last = tally_of(row), last or Try(row.created_at, 0, None, None)
    if when_stale and is_stale(row, tally) and last.tried_stale != row.active_version:
        return clock.BEGINNING
    return (
        last.tried_at + round(every * clock.DAY) if every and tally.received != last.tried_with else clock.END
    )


class Schedule:
    def __init__(self, store: Store, database_url: str, stop: threading.Event) -> None:
        self._store = store
        self._database_url = database_url
        self._stop = stop
        self._holder = uuid.uuid4().hex
        self._renew_at = 0

    def serve_next(self) -> None:
        """The monitor that has been due for longest. A try that is cut short leaves it due."""
        with self._store.read() as db:
            rows, tries = monitors.page(db), upkeep.last_tries(db)
        at, name = min(((due_at(row, tries.get(row.id)), row.name) for row in rows), default=(clock.END, ""))
        if at > clock.now() or not self._claim():
            self._stop.wait(REST * len(rows))
            return
        try:
            self._store.database.require_room()
            with self._store.read() as db:
                is_due = _is_due(db, name)  # the last holder may have served it since the look
            if is_due:
                self._keep(name, self._train(name))
        finally:
            with self._store.database.write() as db:
                leases.update(db, LEASE, self._holder, expires_at=0)

    def _train(self, name: str) -> Candidate | str:
        """Or else the reason why there is none."""
        try:
            return run_apart(partial(_giving_way, Retraining(self._database_url, name)), self._carry_on)
        except ConflictError:  # called off, which is no fault of the monitor's
            raise
        except EigenwatchError as error:
            return str(error).replace("\0", "")  # PostgreSQL refuses NUL
        except RuntimeError:
            log.exception("training a candidate failed", extra={"monitor": name})
            return "Training failed. The service's log has the cause."

    def _keep(self, name: str, result: Candidate | str) -> None:
        with self._store.transaction(name) as transaction:
            if not _is_due(transaction.db, name):  # somebody else was quicker, or the policy has changed
                return
            if isinstance(result, str):
                offers.note_try(transaction, name, result)
                transaction.record("candidate_failed", name, message=f"No candidate was trained. {result}")
            else:
                offers.offer(transaction, name, result)

    def _claim(self) -> bool:
        now = clock.now()
        self._renew_at = now + LEASE_TIME // 6
        with self._store.database.write() as db:
            return leases.claim(db, LEASE, self._holder, now + LEASE_TIME, connected=False) is not None

    def _carry_on(self, _done: float, _stage: str) -> None:
        if self._stop.is_set() or (clock.now() >= self._renew_at and not self._claim()):
            raise ConflictError("This worker is stopping, or another has taken over the candidates.")


def _is_due(db: Connection, name: str) -> bool:
    row = find_row(db, name)
    return due_at(row, upkeep.last_tries(db, row.id).get(row.id)) <= clock.now()


def _giving_way(retraining: Retraining, progress: Progress) -> Candidate:
    """To scoring, and also to the training that people are waiting for."""
    with contextlib.suppress(AttributeError, OSError):  # where the system has it
        os.nice(19)
    return retraining(progress)
