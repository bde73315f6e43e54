"""The causes that were found in runs and comparisons."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "tp_causes",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("base_id", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["tp_runs.id"], name=op.f("fk_tp_causes_run_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["base_id"], ["tp_runs.id"], name=op.f("fk_tp_causes_base_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "base_id", name=op.f("pk_tp_causes")),
    )
