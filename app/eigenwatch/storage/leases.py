"""Which process does a piece of work that only one may do, and how that work stands."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from eigenwatch.domain import clock
from eigenwatch.storage import events
from eigenwatch.storage.database import Connection, insert_into
from eigenwatch.storage.schema import leases


class Lease(NamedTuple):
    name: str
    holder: str
    expires_at: int
    connected: bool
    published: int  # the id of the last event that is dealt with
    succeeded_at: int | None
    failure: str | None  # the cause, while the work fails

    @property
    def expired(self) -> bool:
        return self.expires_at <= clock.now()


def find(db: Connection, name: str) -> Lease | None:
    row = db.execute(sa.select(leases).where(leases.c.name == name)).first()
    return Lease(**row._mapping) if row else None


def claim(db: Connection, name: str, holder: str, until: int, *, connected: bool) -> Lease | None:
    """Take or renew the lease; None if another holds it. A new one publishes only the events to come."""
    terms = {"holder": holder, "expires_at": until, "connected": connected}
    insert = insert_into(db, leases)
    upsert = insert.values(name=name, published=events.newest_id(db), **terms).on_conflict_do_update(
        index_elements=[leases.c.name],
        set_=terms,
        where=(leases.c.holder == holder) | (leases.c.expires_at <= clock.now()),
    )
    row = db.execute(upsert.returning(leases)).first()
    return Lease(**row._mapping) if row else None


def enrol(db: Connection, name: str) -> None:
    """Make the lease if it is new, so that no event is missed before its first holder comes."""
    claim(db, name, holder="", until=0, connected=False)


def update(db: Connection, name: str, holder: str, **columns: Any) -> None:
    """Changes nothing if the lease has passed to another."""
    db.execute(leases.update().where(leases.c.name == name, leases.c.holder == holder).values(columns))
