"""The monitors' rows. Locking one serialises everything that happens to that monitor."""

import random
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from eigenwatch.domain import clock
from eigenwatch.domain.site import Labels, SiteTags
from eigenwatch.storage import chunks
from eigenwatch.storage.database import (
    Connection,
    as_json,
    commit_step,
    execute_many,
    insert_if_new,
    is_cramped,
)
from eigenwatch.storage.schema import counters, models, monitors

DELETED_AT_ONCE = 50  # chunks; each may put a page in SQLite's log, which must fit on a full disk


Revision = tuple[int, int]  # the id and the revision, which identify one state of one monitor
Stream = tuple[int, int | None, int | None, bytes, bytes, bytes | None, int]  # ready for `_SAVE_STREAM`


class Joined(NamedTuple):
    """A monitor that takes from the site feed."""

    name: str
    id: int
    revision: int
    active_version: int
    site_tags: SiteTags


@dataclass(frozen=True, slots=True)
class MonitorRow:
    id: int
    name: str
    revision: int
    created_at: int
    active_version: int | None
    active_classifier: int | None
    out_of_service: str | None
    feed_due: int | None
    feed_timeout: int | None
    policy: dict[str, Any]
    tally: bytes | None
    site_tags: SiteTags | None
    labels: dict[str, str]
    headline: dict[str, Any] | None  # of the active model


_ROWS = sa.select(*(c for c in monitors.c if c.name not in ("stream", "tail")), models.c.headline).outerjoin(
    models, (models.c.monitor_id == monitors.c.id) & (models.c.version == monitors.c.active_version)
)
_FIND = _ROWS.where(monitors.c.name == sa.bindparam("name"))
_STREAM = sa.select(monitors.c.stream, monitors.c.tail).where(monitors.c.id == sa.bindparam("id"))
_SAVE_STREAM = (
    "UPDATE monitors SET revision = ?, feed_due = ?, feed_timeout = ?, tally = ?, stream = ?, tail = ? "
    "WHERE id = ?"
)
_NAMED = "SELECT name, id, revision FROM monitors WHERE name"
_IS_SITE = counters.c.name == "site"
_SITE_REVISION = sa.select(counters.c.value).where(_IS_SITE)


def new_revision() -> int:
    """Random, not counted: a restored backup must not come round to a revision that a cache still holds."""
    return random.getrandbits(62)


def create(db: Connection, name: str, policy: dict[str, Any]) -> bool:
    """Add the monitor unless it exists; say whether it is new."""
    row = {"name": name, "revision": new_revision(), "created_at": clock.now(), "policy": policy}
    return insert_if_new(db, monitors, row)


def lock(db: Connection, names: Collection[str], wait: bool = True) -> dict[str, Revision]:
    """Hold the monitors that exist until the transaction ends; without `wait`, only the free ones."""
    # Always in the order of the ids, so that two transactions cannot wait for each other.
    return _named(db, names, "ORDER BY id FOR UPDATE" if wait else "ORDER BY id FOR UPDATE SKIP LOCKED")


def revisions(db: Connection, names: Collection[str]) -> dict[str, Revision]:
    """Of those that exist."""
    return _named(db, names)


def _named(db: Connection, names: Collection[str], locking: str = "") -> dict[str, Revision]:
    """The names go as one value, however many they are. On SQLite, a writer holds every monitor."""
    if db.dialect.name == "sqlite":
        found = db.exec_driver_sql(f"{_NAMED} IN (SELECT value FROM json_each(?))", (as_json(list(names)),))
    else:
        found = db.exec_driver_sql(f"{_NAMED} = ANY(%s) {locking}", (list(names),))
    return {name: (id, revision) for name, id, revision in found.all()}


def joined(db: Connection, among: Collection[str] | None = None) -> list[Joined]:
    query = sa.select(*(monitors.c[name] for name in Joined._fields)).where(monitors.c.site_tags.is_not(None))
    if among is not None:
        query = query.where(monitors.c.name.in_(list(among)))
    return [Joined(*row) for row in db.execute(query.order_by(monitors.c.id))]


def site_revision(db: Connection) -> int:
    """Changes whenever a monitor joins the site feed, leaves it, or may want other tags of it."""
    return int(db.execute(_SITE_REVISION).scalar_one())


def renew_site_revision(db: Connection) -> None:
    """Call this once the transaction holds all its monitors: the counter stays locked until the commit."""
    db.execute(counters.update().where(_IS_SITE).values(value=new_revision()))


def find(db: Connection, name: str) -> MonitorRow | None:
    row = db.execute(_FIND, {"name": name}).first()
    return MonitorRow(**row._mapping) if row else None


def with_labels(labels: Labels) -> list[sa.ColumnElement[bool]]:
    return [monitors.c.labels[name].as_string() == value for name, value in labels]


def page(db: Connection, after: str = "", limit: int | None = None, labels: Labels = ()) -> list[MonitorRow]:
    query = _ROWS.where(monitors.c.name > after, *with_labels(labels)).order_by(monitors.c.name).limit(limit)
    return [MonitorRow(**row._mapping) for row in db.execute(query)]


def with_feed_overdue(db: Connection, now: int, listening_for: int) -> list[str]:
    """A feed is not to blame for the time in which the service was not listening."""
    overdue = is_overdue(monitors.c.feed_due, monitors.c.feed_timeout, now)
    query = sa.select(monitors.c.name).where(overdue, monitors.c.feed_timeout < listening_for)
    return list(db.scalars(query))


def is_overdue(due: Any, timeout: Any, now: int) -> Any:
    """For numbers or columns. A feed seems last heard in the future once the clock has stepped back."""
    return (due < now) | (due - timeout - timeout > now)


def stream(db: Connection, monitor_id: int) -> tuple[bytes | None, bytes | None]:
    """The state and the tail."""
    state, tail = db.execute(_STREAM, {"id": monitor_id}).one()
    return state, tail


def update(db: Connection, monitor_id: int, settings: dict[str, Any]) -> None:
    db.execute(monitors.update().where(monitors.c.id == monitor_id).values(settings))


def save_streams(db: Connection, streams: list[Stream]) -> None:
    execute_many(db, _SAVE_STREAM, streams)


def delete(db: Connection, monitor_id: int) -> None:
    """Call this first in a transaction: on a disk that could not log it all, the samples go in steps."""
    while is_cramped(db) and chunks.delete_before(db, monitor_id, clock.END, DELETED_AT_ONCE):
        commit_step(db)
    db.execute(monitors.delete().where(monitors.c.id == monitor_id))
