"""What an exported file held when it was last imported, so that the same file can be imported again."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "tp_imported_files",
        sa.Column("set_id", sa.Text(), nullable=False),
        sa.Column("export_id", sa.Text(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("snapshot", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["set_id"], ["tp_sets.id"], name=op.f("fk_tp_imported_files_set_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["snapshot"], ["tp_snapshots.id"], name=op.f("fk_tp_imported_files_snapshot")
        ),
        sa.PrimaryKeyConstraint("set_id", "export_id", "account", name=op.f("pk_tp_imported_files")),
    )
