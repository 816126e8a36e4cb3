"""A table of the MQTT messages that a process began to read and has not finished."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "mqtt_attempts",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("holder", sa.Text(), primary_key=True),
        sa.Column("began_at", sa.BigInteger(), nullable=False),
    )
