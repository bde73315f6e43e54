"""A result's narrow row holds any figures, where it held only latencies."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.alter_column("tp_results", "latencies", new_column_name="figures")
    op.add_column(
        "tp_results", sa.Column("figure_names", sa.Text(), nullable=False, server_default="latency_ms")
    )
