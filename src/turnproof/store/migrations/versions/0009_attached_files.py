"""The files that turns attach, and the blocks of cases that use them."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "tp_files",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("kept_until", sa.DateTime()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tp_files")),
    )
    op.create_table(
        "tp_file_parts",
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("data", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["file"], ["tp_files.id"], name=op.f("fk_tp_file_parts_file"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("file", "number", name=op.f("pk_tp_file_parts")),
    )
    op.create_table(
        "tp_block_files",
        sa.Column("block", sa.Text(), nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["block"], ["tp_blocks.digest"], name=op.f("fk_tp_block_files_block"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["file"], ["tp_files.id"], name=op.f("fk_tp_block_files_file")),
        sa.PrimaryKeyConstraint("block", "file", name=op.f("pk_tp_block_files")),
    )
    op.create_index("ix_tp_block_files_file", "tp_block_files", ["file"])
