"""Runs that grade real users' conversations, and schedules that start them in place of a test set."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("tp_runs", sa.Column("production", sa.JSON(none_as_null=True)))
    with op.batch_alter_table("tp_schedules") as schedules:
        schedules.alter_column("set_id", existing_type=sa.Text(), nullable=True)
        schedules.add_column(sa.Column("production", sa.JSON(none_as_null=True)))
