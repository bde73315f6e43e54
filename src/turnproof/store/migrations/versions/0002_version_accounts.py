"""Each version of a set records the account that saved it, as two people may have one name."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("tp_set_versions", sa.Column("author_id", sa.Text(), nullable=True))
