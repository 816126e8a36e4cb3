"""Which stamps a batch without timestamps got, so that its retry gets the same and is a duplicate."""

from typing import NamedTuple

import sqlalchemy as sa

from eigenwatch.storage.database import Connection
from eigenwatch.storage.schema import idempotency_keys as keys


class Stamped(NamedTuple):
    key: str
    digest: bytes
    first_at: int


def find(db: Connection, monitor_id: int, key: str) -> Stamped | None:
    query = sa.select(keys.c.key, keys.c.digest, keys.c.first_at)
    row = db.execute(query.where(keys.c.monitor_id == monitor_id, keys.c.key == key)).first()
    return Stamped(*row) if row else None


def insert(db: Connection, monitor_id: int, stamped: Stamped) -> None:
    db.execute(keys.insert(), {"monitor_id": monitor_id, **stamped._asdict()})


def delete_before(db: Connection, moment: int) -> None:
    db.execute(keys.delete().where(keys.c.first_at < moment))
