"""What holds a run up at the moment, so that any server can show it."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("tp_runs", sa.Column("notice", sa.Text(), nullable=True))
