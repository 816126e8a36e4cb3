"""Named access tokens. Only their digests are kept."""

from typing import Literal, NamedTuple

import sqlalchemy as sa

from eigenwatch.storage.database import Connection, insert_if_new
from eigenwatch.storage.schema import events, tokens

Role = Literal["read", "ingest", "operate", "admin"]


class Token(NamedTuple):
    name: str
    role: Role
    digest: str
    created_at: int


def insert(db: Connection, token: Token) -> bool:
    """False if the name is taken."""
    return insert_if_new(db, tokens, token._asdict())


def delete(db: Connection, name: str) -> bool:
    return bool(db.execute(tokens.delete().where(tokens.c.name == name)).rowcount)


def every(db: Connection) -> list[Token]:
    return [Token(**row) for row in db.execute(sa.select(tokens).order_by(tokens.c.name)).mappings()]


def makers(db: Connection) -> list[tuple[str, str]]:
    """The name of each token that was ever made, and who made it, oldest first."""
    made = sa.select(events).where(events.c.monitor.is_(None), events.c.type == "token_created")
    return [(event.detail["name"], event.actor) for event in db.execute(made.order_by(events.c.id))]
