"""A lease keeps when its work last succeeded, and why it fails."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("leases", sa.Column("succeeded_at", sa.BigInteger()))
    op.add_column("leases", sa.Column("failure", sa.Text()))
