"""Each monitor's candidate model, and its last try at making one. Writers hold the monitor's lock."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from eigenwatch.storage.database import Connection, insert_into
from eigenwatch.storage.schema import monitors, upkeep


class Try(NamedTuple):
    tried_at: int
    tried_with: int  # the rows that the monitor had ever received by then
    tried_stale: int | None  # the last version that was stale at a try
    refusal: str | None  # why it gave no candidate


def last_tries(db: Connection, monitor_id: int | None = None) -> dict[int, Try]:
    """By monitor id."""
    query = sa.select(upkeep.c.monitor_id, *upkeep.c[Try._fields])
    if monitor_id is not None:
        query = query.where(upkeep.c.monitor_id == monitor_id)
    return {row[0]: Try(*row[1:]) for row in db.execute(query)}


def save_try(db: Connection, monitor_id: int, last: Try) -> None:
    insert = insert_into(db, upkeep).values(monitor_id=monitor_id, **last._asdict())
    db.execute(insert.on_conflict_do_update(index_elements=[upkeep.c.monitor_id], set_=last._asdict()))


def offers(
    db: Connection, *, monitor: str | None = None, after: str = "", limit: int | None = None
) -> dict[str, dict[str, Any]]:
    """By monitor name, those that wait: the version that they were compared with is still live."""
    query = sa.select(monitors.c.name, upkeep.c.offer).join_from(upkeep, monitors)
    query = query.where(upkeep.c.offered_against == monitors.c.active_version, monitors.c.name > after)
    if monitor is not None:
        query = query.where(monitors.c.name == monitor)
    return {row.name: row.offer for row in db.execute(query.order_by(monitors.c.name).limit(limit))}


def replace_candidate(
    db: Connection, monitor_id: int, version: int, against: int, offer: dict[str, Any]
) -> int | None:
    """Return the candidate before it, unless that has ever been live."""
    earlier: int | None = db.scalar(sa.select(upkeep.c.candidate).where(upkeep.c.monitor_id == monitor_id))
    db.execute(_update(monitor_id).values(candidate=version, offered_against=against, offer=offer))
    return earlier


def withdraw_offer(db: Connection, monitor_id: int) -> None:
    db.execute(_update(monitor_id).values(offered_against=None))


def note_live(db: Connection, monitor_id: int, version: int) -> None:
    """If it was the candidate, it is from now on a version like any other."""
    was_candidate = _update(monitor_id).where(upkeep.c.candidate == version)
    db.execute(was_candidate.values(candidate=None, offered_against=None))


def _update(monitor_id: int) -> sa.Update:
    return upkeep.update().where(upkeep.c.monitor_id == monitor_id)
