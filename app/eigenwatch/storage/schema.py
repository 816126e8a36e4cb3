"""The tables. Every time is an integer, microseconds since 1970 UTC, which both databases keep exactly."""

import sqlalchemy as sa

metadata = sa.MetaData()

# SQLite generates keys only for INTEGER, and reuses them unless told to autoincrement.
Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Time = sa.BigInteger


def _monitor_id(*, primary_key: bool = False) -> sa.Column[int]:
    owner = sa.ForeignKey("monitors.id", ondelete="CASCADE")
    return sa.Column("monitor_id", Id, owner, nullable=False, primary_key=primary_key)


monitors = sa.Table(
    "monitors",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("revision", sa.BigInteger, nullable=False),  # new at every change; validates caches
    sa.Column("created_at", Time, nullable=False),
    sa.Column("active_version", sa.Integer),
    sa.Column("active_classifier", sa.Integer),
    sa.Column("out_of_service", sa.Text),  # the reason, while it is
    sa.Column("feed_due", Time),  # when a live feed counts as stopped
    sa.Column("feed_timeout", sa.BigInteger),
    sa.Column("policy", sa.JSON, nullable=False),
    sa.Column("tally", sa.LargeBinary),
    sa.Column("stream", sa.LargeBinary),
    sa.Column("site_tags", sa.JSON(none_as_null=True)),  # while it takes from the site feed
    sa.Column("labels", sa.JSON, nullable=False, server_default="{}"),
    sa.Column("tail", sa.LargeBinary),  # the newest samples, until they make a chunk
    sqlite_autoincrement=True,
)


def _versions(name: str) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        _monitor_id(primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("created_at", Time, nullable=False),
        sa.Column("headline", sa.JSON, nullable=False),  # the part of the card that a fleet listing needs
        sa.Column("card", sa.JSON, nullable=False),
        sa.Column("file", sa.LargeBinary, nullable=False),
    )


models = _versions("models")
classifiers = _versions("classifiers")

upkeep = sa.Table(
    "upkeep",
    metadata,
    _monitor_id(primary_key=True),
    sa.Column("tried_at", Time, nullable=False),
    sa.Column("tried_with", sa.BigInteger, nullable=False),
    sa.Column("tried_stale", sa.Integer),
    sa.Column("refusal", sa.Text),
    sa.Column("candidate", sa.Integer),  # a version that upkeep made, and that has never been live
    sa.Column("offered_against", sa.Integer),  # the version that it was compared with, until a person decides
    sa.Column("offer", sa.JSON),
)

# The big columns come last: SQLite reads a row only as far as the columns asked for.
chunks = sa.Table(
    "chunks",
    metadata,
    sa.Column("id", Id, primary_key=True),
    _monitor_id(),
    sa.Column("first_at", Time, nullable=False),
    sa.Column("last_at", Time, nullable=False),
    sa.Column("rows", sa.Integer, nullable=False),
    sa.Column("peaks", sa.LargeBinary),  # thinned scores; NULL in a small chunk that waits to be merged
    sa.Column("scores", sa.LargeBinary, nullable=False),
    sa.Column("readings", sa.LargeBinary, nullable=False),  # empty where `scores` holds a whole tail
    sa.Index("chunks_by_time", "monitor_id", "last_at", "first_at", "rows"),
    sqlite_autoincrement=True,
)

idempotency_keys = sa.Table(
    "idempotency_keys",
    metadata,
    _monitor_id(primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("digest", sa.LargeBinary, nullable=False),
    sa.Column("first_at", Time, nullable=False),  # the stamp that the batch's first row got
)

source_checkpoints = sa.Table(
    "source_checkpoints",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("position", sa.Text, nullable=False),
)

# SQLite uses a partial index only where a query spells its condition alike, so both take it from here.
SHELVED = sa.text("shelved_until IS NOT NULL")
LABELLED = sa.text("label IS NOT NULL")
ON_THE_LIST = sa.text("NOT (state = 'cleared' AND acknowledged) AND shelved_until IS NULL")


def _index_where(condition: sa.TextClause, name: str, *columns: str) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=condition, postgresql_where=condition)


alarms = sa.Table(
    "alarms",
    metadata,
    sa.Column("id", Id, primary_key=True),
    _monitor_id(),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("priority", sa.Text, nullable=False),
    sa.Column("started_at", Time, nullable=False),
    sa.Column("raised_at", Time, nullable=False),
    sa.Column("cleared_at", Time),
    sa.Column("announced_at", Time, nullable=False),  # by the clock, where the three above are sample times
    sa.Column("acknowledged", sa.Boolean, nullable=False),
    sa.Column("acknowledged_at", Time),
    sa.Column("acknowledged_by", sa.Text),
    sa.Column("comment", sa.Text),
    sa.Column("shelved_until", Time),
    sa.Column("shelf_reason", sa.Text),
    sa.Column("label", sa.Text),
    sa.Column("top_tag", sa.Text),
    sa.Column("message", sa.Text, nullable=False),
    sa.Column("peak", sa.JSON, nullable=False),
    sa.Column("contributions", sa.JSON, nullable=False),
    sa.Column("diagnosis", sa.JSON),
    sa.Column("late", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("duration_digits", sa.Integer),  # of cleared_at - raised_at; NULL while active
    sa.Column("shelved_by", sa.Text),
    sa.Column("first_out", sa.JSON, nullable=False, server_default="[]"),
    sa.Column("comments", sa.JSON, nullable=False, server_default="[]"),
    sa.Column("subject", sa.Text, nullable=False, server_default=""),
    sa.Index("alarms_by_duration", "duration_digits", "raised_at", "cleared_at"),
    sa.Index("alarms_by_time", "raised_at", "id"),
    sa.Index("alarms_by_monitor", "monitor_id", "raised_at", "id"),
    sa.Index("alarms_by_kind", "kind", "raised_at", "id"),
    sa.Index("alarms_by_acknowledged", "acknowledged", "raised_at", "id"),
    sa.Index("alarms_by_state", "state", "raised_at", "id"),
    sa.Index("alarms_by_monitor_and_kind", "monitor_id", "kind", "raised_at", "id"),
    _index_where(ON_THE_LIST, "alarms_on_the_list", "raised_at", "id"),
    _index_where(ON_THE_LIST, "alarms_on_a_monitors_list", "monitor_id", "raised_at", "id"),
    _index_where(LABELLED, "alarms_labelled", "raised_at", "id"),
    _index_where(SHELVED, "alarms_shelved", "raised_at", "id"),
    _index_where(SHELVED, "alarms_on_shelf", "monitor_id", "kind", "shelved_until"),
    sa.Index("alarms_by_announcement", "announced_at"),
    sa.Index("alarms_active", "monitor_id", "state", "raised_at", "id"),
    sqlite_autoincrement=True,
)

# Events name their monitor and alarm without foreign keys, so that the trail outlives both.
events = sa.Table(
    "events",
    metadata,
    sa.Column("id", Id, primary_key=True, autoincrement=False),
    sa.Column("type", sa.Text, nullable=False),
    sa.Column("monitor", sa.Text),
    sa.Column("alarm_id", sa.BigInteger),
    sa.Column("at", Time, nullable=False),
    sa.Column("actor", sa.Text),
    sa.Column("detail", sa.JSON, nullable=False),
    sa.Index("events_by_monitor", "monitor", "id"),
    sa.Index("events_by_alarm", "alarm_id", "id"),
)

counters = sa.Table(
    "counters",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.BigInteger, nullable=False),
)

# Which process holds an MQTT session or serves a target of notifications, and how far it has got.
leases = sa.Table(
    "leases",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("holder", sa.Text, nullable=False),
    sa.Column("expires_at", Time, nullable=False),
    sa.Column("connected", sa.Boolean, nullable=False),
    sa.Column("published", sa.BigInteger, nullable=False),
    sa.Column("succeeded_at", Time),
    sa.Column("failure", sa.Text),
)

mqtt_attempts = sa.Table(
    "mqtt_attempts",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),  # of the message
    sa.Column("holder", sa.Text, primary_key=True),  # the process
    sa.Column("began_at", Time, nullable=False),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("monitor", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("progress", sa.Float, nullable=False),
    sa.Column("stage", sa.Text, nullable=False),
    sa.Column("updated_at", Time, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("result", sa.JSON),
)

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("created_at", Time, nullable=False),
)
