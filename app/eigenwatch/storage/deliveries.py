"""What lets a sender try again or resume, without a sample lost or stored twice."""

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

    key: str
    digest: bytes
    first_at: int


def find_key(db: Connection, monitor_id: int, key: str) -> Stamped | None:
    query = sa.select(keys.c.key, keys.c.digest, keys.c.first_at)
    row = db.execute(query.where(keys.c.monitor_id == monitor_id, keys.c.key == key)).first()
    return Stamped(*row) if row else None


def insert_key(db: Connection, monitor_id: int, stamped: Stamped) -> None:
    db.execute(keys.insert(), {"monitor_id": monitor_id, **stamped._asdict()})


def delete_keys_before(db: Connection, moment: int) -> None:
    db.execute(keys.delete().where(keys.c.first_at < moment))


def save_checkpoint(db: Connection, monitor_id: int, checkpoint: SourceCheckpoint) -> None:
    insert = insert_into(db, checkpoints).values(monitor_id=monitor_id, **checkpoint._asdict())
    db.execute(
        insert.on_conflict_do_update(index_elements=checkpoints.primary_key, set_=checkpoint._asdict())
    )


def position(db: Connection, monitor_id: int, source: str) -> str | None:
    """Where the source resumes: at the checkpoint of its last delivery that was stored."""
    query = sa.select(checkpoints.c.position).filter_by(monitor_id=monitor_id, source=source)
    return cast(str | None, db.scalar(query))
