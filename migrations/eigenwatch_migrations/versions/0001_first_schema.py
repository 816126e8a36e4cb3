"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "counters",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "events",
        sa.Column("id", Key, autoincrement=False, nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("monitor", sa.Text()),
        sa.Column("alarm_id", sa.BigInteger()),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("actor", sa.Text()),
        sa.Column("detail", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("events_by_alarm", "events", ["alarm_id", "id"])
    op.create_index("events_by_monitor", "events", ["monitor", "id"])
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("monitor", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("progress", sa.Float(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("updated_at", sa.BigInteger(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("result", sa.JSON()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "leases",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.Column("connected", sa.Boolean(), nullable=False),
        sa.Column("published", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "monitors",
        sa.Column("id", Key, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("active_version", sa.Integer()),
        sa.Column("active_classifier", sa.Integer()),
        sa.Column("out_of_service", sa.Text()),
        sa.Column("feed_due", sa.BigInteger()),
        sa.Column("feed_timeout", sa.BigInteger()),
        sa.Column("policy", sa.JSON(), nullable=False),
        sa.Column("tally", sa.LargeBinary()),
        sa.Column("stream", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tokens",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
        sa.UniqueConstraint("digest"),
    )
    op.create_table(
        "alarms",
        sa.Column("id", Key, nullable=False),
        sa.Column("monitor_id", Key, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("priority", sa.Text(), nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.Column("raised_at", sa.BigInteger(), nullable=False),
        sa.Column("cleared_at", sa.BigInteger()),
        sa.Column("announced_at", sa.BigInteger(), nullable=False),
        sa.Column("acknowledged", sa.Boolean(), nullable=False),
        sa.Column("acknowledged_at", sa.BigInteger()),
        sa.Column("acknowledged_by", sa.Text()),
        sa.Column("comment", sa.Text()),
        sa.Column("shelved_until", sa.BigInteger()),
        sa.Column("shelf_reason", sa.Text()),
        sa.Column("label", sa.Text()),
        sa.Column("top_tag", sa.Text()),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("peak", sa.JSON(), nullable=False),
        sa.Column("contributions", sa.JSON(), nullable=False),
        sa.Column("diagnosis", sa.JSON()),
        sa.ForeignKeyConstraint(["monitor_id"], ["monitors.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("alarms_active", "alarms", ["monitor_id", "state", "raised_at", "id"])
    op.create_index("alarms_by_acknowledged", "alarms", ["acknowledged", "raised_at", "id"])
    op.create_index("alarms_by_announcement", "alarms", ["announced_at"])
    op.create_index("alarms_by_kind", "alarms", ["kind", "raised_at", "id"])
    op.create_index("alarms_by_monitor", "alarms", ["monitor_id", "raised_at", "id"])
    op.create_index("alarms_by_monitor_and_kind", "alarms", ["monitor_id", "kind", "raised_at", "id"])
    op.create_index("alarms_by_state", "alarms", ["state", "raised_at", "id"])
    op.create_index("alarms_by_time", "alarms", ["raised_at", "id"])
    op.create_index(
        "alarms_labelled",
        "alarms",
        ["raised_at", "id"],
        sqlite_where=sa.text("label IS NOT NULL"),
        postgresql_where=sa.text("label IS NOT NULL"),
    )
    op.create_index(
        "alarms_on_a_monitors_list",
        "alarms",
        ["monitor_id", "raised_at", "id"],
        sqlite_where=sa.text("NOT (state = 'cleared' AND acknowledged) AND shelved_until IS NULL"),
        postgresql_where=sa.text("NOT (state = 'cleared' AND acknowledged) AND shelved_until IS NULL"),
    )
    op.create_index(
        "alarms_on_shelf",
        "alarms",
        ["monitor_id", "kind", "shelved_until"],
        sqlite_where=sa.text("shelved_until IS NOT NULL"),
        postgresql_where=sa.text("shelved_until IS NOT NULL"),
    )
    op.create_index(
        "alarms_on_the_list",
        "alarms",
        ["raised_at", "id"],
        sqlite_where=sa.text("NOT (state = 'cleared' AND acknowledged) AND shelved_until IS NULL"),
        postgresql_where=sa.text("NOT (state = 'cleared' AND acknowledged) AND shelved_until IS NULL"),
    )
    op.create_index(
        "alarms_shelved",
        "alarms",
        ["raised_at", "id"],
        sqlite_where=sa.text("shelved_until IS NOT NULL"),
        postgresql_where=sa.text("shelved_until IS NOT NULL"),
    )
    op.create_table(
        "chunks",
        sa.Column("id", Key, nullable=False),
        sa.Column("monitor_id", Key, nullable=False),
        sa.Column("first_at", sa.BigInteger(), nullable=False),
        sa.Column("last_at", sa.BigInteger(), nullable=False),
        sa.Column("rows", sa.Integer(), nullable=False),
        sa.Column("peaks", sa.LargeBinary()),
        sa.Column("scores", sa.LargeBinary(), nullable=False),
        sa.Column("readings", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["monitor_id"], ["monitors.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("chunks_by_time", "chunks", ["monitor_id", "last_at", "first_at", "rows"])
    op.create_table(
        "classifiers",
        sa.Column("monitor_id", Key, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("headline", sa.JSON(), nullable=False),
        sa.Column("card", sa.JSON(), nullable=False),
        sa.Column("file", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["monitor_id"], ["monitors.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("monitor_id", "version"),
    )
    op.create_table(
        "idempotency_keys",
        sa.Column("monitor_id", Key, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("first_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["monitor_id"], ["monitors.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("monitor_id", "key"),
    )
    op.create_table(
        "models",
        sa.Column("monitor_id", Key, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("headline", sa.JSON(), nullable=False),
        sa.Column("card", sa.JSON(), nullable=False),
        sa.Column("file", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["monitor_id"], ["monitors.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("monitor_id", "version"),
    )
    op.execute("INSERT INTO counters (name, value) VALUES ('events', 0)")
    if op.get_bind().dialect.name == "postgresql":
        # Floats hardly compress, and trying takes longer than the rest of the insert.
        for column in ("peaks", "scores", "readings"):
            op.execute(f"ALTER TABLE chunks ALTER COLUMN {column} SET STORAGE EXTERNAL")
        op.execute("ALTER TABLE monitors ALTER COLUMN stream SET STORAGE EXTERNAL")
