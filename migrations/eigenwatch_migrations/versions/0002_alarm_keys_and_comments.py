"""Alarms get a subject, first culprits, all their comments, who shelved them, `late` and an index by period.

Streams keep their episodes by subject, and a table holds the MQTT messages that are being read.
"""

from collections import defaultdict
from typing import Any

import msgspec
import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

alarms = sa.table(
    "alarms",
    *map(sa.column, ("id", "raised_at", "cleared_at", "duration_digits", "shelved_until", "shelved_by")),
    sa.column("comments", sa.JSON),
)
events = sa.table(
    "events", *map(sa.column, ("id", "type", "alarm_id", "at", "actor")), sa.column("detail", sa.JSON)
)
monitors = sa.table("monitors", sa.column("id"), sa.column("stream", sa.LargeBinary))


def upgrade() -> None:
    op.add_column("alarms", sa.Column("late", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("alarms", sa.Column("duration_digits", sa.Integer()))
    op.add_column("alarms", sa.Column("shelved_by", sa.Text()))
    op.add_column("alarms", sa.Column("first_out", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("alarms", sa.Column("comments", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("alarms", sa.Column("subject", sa.Text(), nullable=False, server_default=""))

    duration = sa.cast(alarms.c.cleared_at - alarms.c.raised_at, sa.Text)
    op.execute(alarms.update().values(duration_digits=sa.func.length(duration)))
    op.create_index("alarms_by_duration", "alarms", ["duration_digits", "raised_at", "cleared_at"])

    shelvings = sa.select(events.c.actor).where(events.c.alarm_id == alarms.c.id, events.c.type == "shelved")
    shelver = shelvings.order_by(events.c.id.desc()).limit(1).scalar_subquery()
    op.execute(alarms.update().where(alarms.c.shelved_until.is_not(None)).values(shelved_by=shelver))
    _gather_comments()
    _key_episodes()

    op.create_table(
        "mqtt_attempts",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("holder", sa.Text(), primary_key=True),
        sa.Column("began_at", sa.BigInteger(), nullable=False),
    )


def _key_episodes() -> None:
    """One stream at a time, since each may hold megabytes of partial rows."""
    db = op.get_bind()
    for monitor_id in db.scalars(sa.select(monitors.c.id).where(monitors.c.stream.is_not(None))).all():
        own = monitors.c.id == monitor_id
        state = msgspec.msgpack.decode(db.execute(sa.select(monitors.c.stream).where(own)).scalar_one())
        if episode := state.pop("episode", None):
            stream = msgspec.msgpack.encode(state | {"episodes": {"": episode}})
            db.execute(monitors.update().where(own).values(stream=stream))


def _gather_comments() -> None:
    """From the events, which also hold those that a later acknowledgement replaced in the alarm."""
    db = op.get_bind()
    comments: dict[int, list[dict[str, Any]]] = defaultdict(list)
    for event in db.execute(sa.select(events).where(events.c.type == "acknowledged").order_by(events.c.id)):
        if text := event.detail.get("comment"):
            comments[event.alarm_id].append({"at": event.at, "by": event.actor, "text": text})
    if comments:
        db.execute(
            alarms.update().where(alarms.c.id == sa.bindparam("alarm_id")),
            [{"alarm_id": alarm_id, "comments": own} for alarm_id, own in comments.items()],
        )
