"""Whether a schedule retries the cases that flipped."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column(
        "tp_schedules", sa.Column("confirm", sa.Boolean(), nullable=False, server_default=sa.false())
    )
