"""Queues training runs, and keeps the jobs by which callers follow them."""

import contextlib
import logging
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

from eigenwatch import clock
from eigenwatch.errors import EigenwatchError, NotFoundError, UnavailableError
from eigenwatch.monitoring.isolation import Task, run_apart
from eigenwatch.monitoring.training import Progress
from eigenwatch.storage import jobs
from eigenwatch.storage.database import Database
from eigenwatch.storage.jobs import Job

log = logging.getLogger(__name__)

T = TypeVar("T")
Card = dict[str, Any]

AT_ONCE = 2
MOST_WAITING = 64
SILENCE = 30 * clock.SECOND  # after which a job's process must be gone
_INTERRUPTED = "The service stopped before this training run ended. Send it again."


class Trainer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._pool = ThreadPoolExecutor(AT_ONCE, "trainer")
        self._room = threading.BoundedSemaphore(MOST_WAITING)
        self._open_jobs: set[str] = set()
        self._last_sign_of_life = 0
        self._closing = False

    def run(self, task: Task[T], keep: Callable[[T], Card], progress: Progress | None = None) -> Future[Card]:
        """Run `task` in a process of its own, then `keep` its result."""
        if not self._room.acquire(blocking=False):
            raise UnavailableError("Too many training runs are waiting. Send this one again later.")

        def report(done: float, stage: str) -> None:
            if self._closing:
                raise UnavailableError(_INTERRUPTED)
            self._keep_jobs_alive()
            if progress:
                progress(done, stage)

        future = self._pool.submit(lambda: keep(run_apart(task, report)))
        future.add_done_callback(lambda _: self._room.release())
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

    def close(self) -> None:
        self._closing = True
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
            self._note(job_id, state="failed", error=str(error))
        else:
            log.error("training failed", exc_info=error)
            self._note(job_id, state="failed", error="Training failed. The service's log has the cause.")

    def _note(self, job_id: str, **columns: Any) -> None:
        # Training goes on through a database hiccup; only its result must be stored.
        with contextlib.suppress(UnavailableError), self._database.write() as db:
            jobs.update(db, job_id, **columns)
