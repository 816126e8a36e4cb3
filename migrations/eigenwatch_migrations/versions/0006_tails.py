"""A monitor keeps its newest few rows in its own row."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("monitors", sa.Column("tail", sa.LargeBinary()))
