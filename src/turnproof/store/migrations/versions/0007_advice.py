"""The advice in the messages of runs, schedules and generations, as data."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    for table in ("tp_runs", "tp_schedules", "tp_generations"):
        op.add_column(table, sa.Column("advice", sa.JSON(), nullable=False, server_default="[]"))
