"""The job queue keeps the retries of webhooks, so this table only records which endings were handed to it."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    # Without its row, an ending that was waiting for a retry is announced again, under the same id.
    op.execute(sa.text("DELETE FROM tp_deliveries WHERE retry_at IS NOT NULL"))
    op.drop_column("tp_deliveries", "attempts")
    op.drop_column("tp_deliveries", "retry_at")
