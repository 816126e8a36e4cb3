"""Queues training runs, and keeps the jobs by which callers follow them."""

import contextlib
import logging
import math
import pickle
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, TypeVar

from eigenwatch.domain import clock
from eigenwatch.domain.errors import EigenwatchError, NotFoundError, UnavailableError, detached
from eigenwatch.monitoring.training.isolation import Task, run_apart
from eigenwatch.monitoring.training.models import Card
from eigenwatch.storage import jobs
from eigenwatch.storage.database import Database
from eigenwatch.storage.jobs import Job
from eigenwatch_models.arrays import Progress

log = logging.getLogger(__name__)

T = TypeVar("T")

AT_ONCE = 2
MOST_WAITING = 64
SILENCE = 30 * clock.SECOND  # after which a job's process must be gone
_INTERRUPTED = "The service stopped before this training run ended. Send it again."


class Trainer:
    def __init__(self, database: Database, most_bytes: int) -> None:
        self._database = database
        self._pool = ThreadPoolExecutor(AT_ONCE, "trainer")
        self._most_bytes = most_bytes
        self._sizes: list[int] = []  # of the tasks that run or wait
        self._sizes_lock = threading.Lock()
        self._open_jobs: set[str] = set()
        self._last_sign_of_life = 0
        self._stop_at = math.inf

    def run(self, task: Task[T], keep: Callable[[T], Card], progress: Progress | None = None) -> Future[Card]:
        """Run `task` in a process of its own, then `keep` its result."""
        size = _size_of(task)
        with self._sizes_lock:
            if len(self._sizes) >= MOST_WAITING or (
                self._sizes and sum(self._sizes) + size > self._most_bytes
            ):
                raise UnavailableError("Too many training runs are waiting. Send this one again later.")
            self._sizes.append(size)

        def report(done: float, stage: str) -> None:
            if time.monotonic() >= self._stop_at:
                raise UnavailableError(_INTERRUPTED)
            self._keep_jobs_alive()
            if progress:
                progress(done, stage)

        def make_room(_: object) -> None:
            with self._sizes_lock:
                self._sizes.remove(size)

        future = self._pool.submit(lambda: keep(run_apart(task, report)))
        future.add_done_callback(make_room)
        return future

    def start_job(self, monitor: str, task: Task[T], keep: Callable[[T], Card]) -> Job:
        job = Job(uuid.uuid4().hex, monitor)
        with self._database.write() as db:
            jobs.insert(db, job)
        self._open_jobs.add(job.id)
        try:
            future = self.run(task, keep, lambda done, stage: self._note(job.id, progress=done, stage=stage))
        except UnavailableError:
            self._open_jobs.discard(job.id)
            raise
        future.add_done_callback(lambda ended: self._finish(job.id, ended))
        return job

    def job(self, job_id: str) -> Job:
        with self._database.read() as db:
            job = jobs.find(db, job_id)
        if job is None:
            raise NotFoundError(f"There is no job {job_id}. Jobs are kept for a week.")
        if job.state == "running" and clock.now() - job.updated_at > SILENCE:
            return replace(job, state="failed", error=_INTERRUPTED)
        return job

    def stop_in(self, seconds: float) -> None:
        """Call off the runs that have not ended by then. Safe in a signal handler."""
        self._stop_at = min(self._stop_at, time.monotonic() + seconds)

    def close(self) -> None:
        self.stop_in(0)
        self._pool.shutdown()

    def _keep_jobs_alive(self) -> None:
        if clock.now() - self._last_sign_of_life > SILENCE / 6:
            self._last_sign_of_life = clock.now()
            for job_id in list(self._open_jobs):
                self._note(job_id)

    def _finish(self, job_id: str, ended: Future[Card]) -> None:
        self._open_jobs.discard(job_id)
        error = ended.exception()
        if error is None:
            self._note(job_id, state="done", progress=1.0, stage="done", result=ended.result())
        elif isinstance(error, EigenwatchError):
            message = str(detached(error)).replace("\0", "")  # PostgreSQL refuses NUL
            self._note(job_id, state="failed", error=message)
        else:
            log.error("training failed", exc_info=error)
            self._note(job_id, state="failed", error="Training failed. The service's log has the cause.")

    def _note(self, job_id: str, **columns: Any) -> None:
        # Training goes on through a database hiccup; only its result must be stored.
        with contextlib.suppress(UnavailableError), self._database.write() as db:
            jobs.update(db, job_id, **columns)


def _size_of(task: object) -> int:
    """The bytes that it holds. Pickling hands large ones to the writer as they are, with no copy."""
    sizes: list[int] = []
    pickle.dump(task, SimpleNamespace(write=lambda piece: sizes.append(memoryview(piece).nbytes)), protocol=5)
    return sum(sizes)
