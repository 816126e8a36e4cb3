"""Training jobs. They are in the database so that any worker or replica can answer a poll."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import sqlalchemy as sa

from eigenwatch.domain import clock
from eigenwatch.storage.database import Connection
from eigenwatch.storage.schema import jobs


@dataclass(frozen=True)
class Job:
    id: str
    monitor: str
    state: Literal["running", "done", "failed"] = "running"
    progress: float = 0.0
    stage: str = "waiting"
    updated_at: int = field(default_factory=clock.now)
    error: str | None = None
    result: dict[str, Any] | None = None


def insert(db: Connection, job: Job) -> None:
    db.execute(jobs.insert(), asdict(job))


def update(db: Connection, job_id: str, **columns: Any) -> None:
    db.execute(jobs.update().where(jobs.c.id == job_id).values(updated_at=clock.now(), **columns))


def find(db: Connection, job_id: str) -> Job | None:
    row = db.execute(sa.select(jobs).where(jobs.c.id == job_id)).mappings().first()
    return Job(**row) if row else None


def delete_before(db: Connection, moment: int) -> None:
    db.execute(jobs.delete().where(jobs.c.updated_at < moment))
