"""What lets a sender try again or resume, without a sample lost or stored twice."""

from collections.abc import Collection
from typing import NamedTuple, cast

import sqlalchemy as sa

from eigenwatch.storage.database import Connection, insert_into
from eigenwatch.storage.schema import idempotency_keys as keys
from eigenwatch.storage.schema import source_checkpoints as checkpoints


class SourceCheckpoint(NamedTuple):
    source: str
    position: str  # how far it has delivered, in its own terms


class Stamped(NamedTuple):
    """Which stamps rows without timestamps got, so that their retry gets the same and is a duplicate."""

    monitor_id: int
    key: str
    digest: bytes
    first_at: int


def find_keys(db: Connection, monitor_ids: Collection[int], key: str) -> dict[int, Stamped]:
    """By the id of each of these monitors that has seen the key."""
    query = sa.select(keys).where(keys.c.monitor_id.in_(monitor_ids), keys.c.key == key)
    return {row.monitor_id: Stamped(*row) for row in db.execute(query)}


def insert_keys(db: Connection, stamped: list[Stamped]) -> None:
    if stamped:
        db.execute(keys.insert(), [each._asdict() for each in stamped])


def delete_keys_before(db: Connection, moment: int) -> None:
    db.execute(keys.delete().where(keys.c.first_at < moment))


def save_checkpoint(db: Connection, checkpoint: SourceCheckpoint) -> None:
    insert = insert_into(db, checkpoints).values(checkpoint._asdict())
    db.execute(
        insert.on_conflict_do_update(index_elements=checkpoints.primary_key, set_=checkpoint._asdict())
    )


def position(db: Connection, source: str) -> str | None:
    """Where the source resumes: at the checkpoint of its last delivery that was stored."""
    query = sa.select(checkpoints.c.position).filter_by(source=source)
    return cast(str | None, db.scalar(query))
