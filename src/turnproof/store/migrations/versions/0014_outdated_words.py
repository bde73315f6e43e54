"""An index of the records whose search text must be made again, so that a search need not scan for them."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    outdated = sa.text("substr(words, 1, 1) <> '\x01'")
    op.create_index(
        "ix_tp_records_outdated_words",
        "tp_records",
        ["run_id", "position"],
        sqlite_where=outdated,
        postgresql_where=outdated,
    )
