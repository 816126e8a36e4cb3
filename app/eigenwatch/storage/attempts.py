"""Attempts at MQTT messages. A process deletes its own, so those that remain ended in its death."""

import sqlalchemy as sa

from eigenwatch.domain import clock
from eigenwatch.storage.database import Connection
from eigenwatch.storage.schema import mqtt_attempts as attempts

KEPT = 7 * 86_400 * clock.SECOND


def repeated(db: Connection, times: int) -> set[str]:
    """The digests of the messages with at least so many."""
    query = sa.select(attempts.c.digest).group_by(attempts.c.digest).having(sa.func.count() >= times)
    return set(db.execute(query).scalars())


def begin(db: Connection, digest: str, holder: str) -> None:
    db.execute(attempts.insert(), {"digest": digest, "holder": holder, "began_at": clock.now()})


def end(db: Connection, holder: str) -> None:
    """Also drops old ones."""
    db.execute(
        attempts.delete().where((attempts.c.holder == holder) | (attempts.c.began_at < clock.now() - KEPT))
    )
