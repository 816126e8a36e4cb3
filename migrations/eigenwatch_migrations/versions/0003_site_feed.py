"""A monitor's site tags and labels, and a table of how far each source has delivered."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("monitors", sa.Column("site_tags", sa.JSON()))
    op.add_column("monitors", sa.Column("labels", sa.JSON(), nullable=False, server_default="{}"))
    op.execute("INSERT INTO counters (name, value) VALUES ('site', 0)")
    op.create_table(
        "source_checkpoints",
        sa.Column("source", sa.Text(), primary_key=True),
        sa.Column("position", sa.Text(), nullable=False),
    )
