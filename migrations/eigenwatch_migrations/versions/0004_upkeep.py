"""A table of each monitor's candidate model, and of the last try at making one."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "upkeep",
        sa.Column("monitor_id", key, sa.ForeignKey("monitors.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("tried_at", sa.BigInteger(), nullable=False),
        sa.Column("tried_with", sa.BigInteger(), nullable=False),
        sa.Column("tried_stale", sa.Integer()),
        sa.Column("refusal", sa.Text()),
        sa.Column("candidate", sa.Integer()),
        sa.Column("offered_against", sa.Integer()),
        sa.Column("offer", sa.JSON()),
    )
