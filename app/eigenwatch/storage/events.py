"""The append-only record of every change, numbered without gaps in the order of the commits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from eigenwatch.domain import clock
from eigenwatch.storage.database import Connection, as_json, execute_many
from eigenwatch.storage.schema import counters, events

_IS_EVENT_COUNTER = counters.c.name == "events"
_COUNT = (
    counters.update()
    .where(_IS_EVENT_COUNTER)
    .values(value=counters.c.value + sa.bindparam("more"))
    .returning(counters.c.value)
)
_INSERT = "INSERT INTO events (id, type, monitor, alarm_id, at, actor, detail) VALUES (?, ?, ?, ?, ?, ?, ?)"


@dataclass(frozen=True, slots=True)
class Event:
    type: str
    monitor: str | None
    actor: str | None = None  # None where the service itself acted
    detail: dict[str, Any] = field(default_factory=dict)
    alarm_id: int | None = None
    at: int = field(default_factory=clock.now)
    id: int = 0


def append(db: Connection, new: Sequence[Event]) -> None:
    """Call this last in a transaction.

    The counter's row stays locked until the commit, so no event becomes visible before one with a lower
    id. With a sequence it could, and a poller would step over the slower one.
    """
    if not new:
        return
    last = db.execute(_COUNT, {"more": len(new)}).scalar_one()
    rows = [
        (id, event.type, event.monitor, event.alarm_id, event.at, event.actor, as_json(event.detail))
        for id, event in enumerate(new, start=last - len(new) + 1)
    ]
    execute_many(db, _INSERT, rows)


def newest_id(db: Connection) -> int:
    return int(db.execute(sa.select(counters.c.value).where(_IS_EVENT_COUNTER)).scalar_one())


def page(
    db: Connection, after: int, limit: int, monitor: str | None = None, alarm_id: int | None = None
) -> list[Event]:
    query = sa.select(events).where(events.c.id > after).order_by(events.c.id).limit(limit)
    if monitor is not None:
        query = query.where(events.c.monitor == monitor)
    if alarm_id is not None:
        query = query.where(events.c.alarm_id == alarm_id)
    return [Event(**row) for row in db.execute(query).mappings()]


def of_types(db: Connection, *types: str, after: int = 0, limit: int | None = None) -> list[Event]:
    """Oldest first."""
    query = sa.select(events).where(events.c.id > after, events.c.type.in_(types))
    query = query.order_by(events.c.id).limit(limit)
    return [Event(**row) for row in db.execute(query).mappings()]


def last_detail(db: Connection, alarm_id: int, type: str) -> dict[str, Any] | None:
    """Of the alarm's latest event of this type."""
    query = sa.select(events.c.detail).where(events.c.alarm_id == alarm_id, events.c.type == type)
    detail: dict[str, Any] | None = db.scalar(query.order_by(events.c.id.desc()).limit(1))
    return detail


def alarms_with(db: Connection, monitor: str, type: str) -> set[int]:
    """The ids of the monitor's alarms that have an event of this type."""
    return set(
        db.scalars(sa.select(events.c.alarm_id).where(events.c.monitor == monitor, events.c.type == type))
    )


def last_by_a_person(db: Connection, monitor: str, type: str) -> dict[str, Any] | None:
    """The detail of the monitor's latest event of this type that has an actor."""
    query = sa.select(events.c.detail).where(
        events.c.monitor == monitor, events.c.type == type, events.c.actor.is_not(None)
    )
    detail: dict[str, Any] | None = db.scalar(query.order_by(events.c.id.desc()).limit(1))
    return detail
