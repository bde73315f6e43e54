"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "tp_accounts",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("email", sa.Text(), nullable=True),
        sa.Column("password_hash", sa.Text(), nullable=True),
        sa.Column("groups", sa.JSON(), nullable=False),
        sa.Column("too_many_groups", sa.Boolean(), nullable=False),
        sa.Column("administrator", sa.Boolean(), nullable=False),
        sa.Column("disabled", sa.Boolean(), nullable=False),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        sa.Column("signed_in_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_tp_accounts"),
        sa.UniqueConstraint("login", name="uq_tp_accounts_login"),
    )
    op.create_table(
        "tp_attempts",
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
    )
    op.create_table(
        "tp_audit",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("actor_name", sa.Text(), nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=True),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tp_audit"),
    )
    op.create_index("ix_tp_audit_at", "tp_audit", ["at"], unique=False)
    op.create_table(
        "tp_blocks",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("ids", sa.Text(), nullable=False),
        sa.Column("cases", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_tp_blocks"),
    )
    op.create_table(
        "tp_connections",
        sa.Column("section", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("public", sa.JSON(), nullable=False),
        sa.Column("sealed", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("shared", sa.Boolean(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("saved_by", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("section", "name", name="pk_tp_connections"),
    )
    op.create_table(
        "tp_grants",
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("principal", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("agent", "principal", name="pk_tp_grants"),
    )
    op.create_table(
        "tp_hosts",
        sa.Column("rule", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("rule", name="pk_tp_hosts"),
    )
    op.create_table(
        "tp_judgements",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("saved_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_tp_judgements"),
    )
    op.create_table(
        "tp_retention",
        sa.Column("days", sa.Integer(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("days", name="pk_tp_retention"),
    )
    op.create_table(
        "tp_sends",
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
    )
    op.create_index("ix_tp_sends_agent", "tp_sends", ["agent", "at"], unique=False)
    op.create_table(
        "tp_sets",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=True),
        sa.Column("agent", sa.Text(), nullable=True),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tp_sets"),
        sa.UniqueConstraint("path", name="uq_tp_sets_path"),
    )
    op.create_table(
        "tp_snapshots",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("head", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tp_snapshots"),
    )
    op.create_table(
        "tp_webhooks",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("only_regressions", sa.Boolean(), nullable=False),
        sa.Column("sealed", sa.Text(), nullable=False),
        sa.Column("made_by", sa.Text(), nullable=False),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        sa.Column("tried_at", sa.DateTime(), nullable=True),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_tp_webhooks"),
    )
    op.create_table(
        "tp_workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("pid", sa.Integer(), nullable=False),
        sa.Column("claimed_at", sa.Double(), nullable=False),
        sa.Column("heartbeat_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tp_workers"),
    )
    op.create_table(
        "tp_credentials",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.Column("used_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(
            ["account"], ["tp_accounts.id"], name="fk_tp_credentials_account", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("digest", name="pk_tp_credentials"),
        sa.UniqueConstraint("id", name="uq_tp_credentials_id"),
    )
    op.create_index("ix_tp_credentials_account", "tp_credentials", ["account"], unique=False)
    op.create_table(
        "tp_runs",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=True),
        sa.Column("set_id", sa.Text(), nullable=True),
        sa.Column("set_name", sa.Text(), nullable=False),
        sa.Column("set_version", sa.Integer(), nullable=True),
        sa.Column("snapshot", sa.Text(), nullable=False),
        sa.Column("planned", sa.Integer(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=True),
        sa.Column("stages", sa.JSON(), nullable=False),
        sa.Column("started_by", sa.Text(), nullable=False),
        sa.Column("shared", sa.Boolean(), nullable=False),
        sa.Column("background", sa.Boolean(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=False),
        sa.Column("finished_at", sa.DateTime(), nullable=True),
        sa.Column("stop_requested", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["set_id"], ["tp_sets.id"], name="fk_tp_runs_set_id", ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["snapshot"], ["tp_snapshots.id"], name="fk_tp_runs_snapshot"),
        sa.PrimaryKeyConstraint("id", name="pk_tp_runs"),
    )
    op.create_index("ix_tp_runs_set_id", "tp_runs", ["set_id"], unique=False)
    op.create_index("ix_tp_runs_started_at", "tp_runs", ["started_at"], unique=False)
    op.create_table(
        "tp_set_versions",
        sa.Column("set_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("snapshot", sa.Text(), nullable=False),
        sa.Column("cases", sa.Integer(), nullable=False),
        sa.Column("draft", sa.Boolean(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("saved_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["set_id"], ["tp_sets.id"], name="fk_tp_set_versions_set_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["snapshot"], ["tp_snapshots.id"], name="fk_tp_set_versions_snapshot"),
        sa.PrimaryKeyConstraint("set_id", "number", name="pk_tp_set_versions"),
    )
    op.create_table(
        "tp_snapshot_blocks",
        sa.Column("snapshot", sa.Text(), nullable=False),
        sa.Column("first", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("stop", sa.Integer(), nullable=False),
        sa.Column("block", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["block"], ["tp_blocks.digest"], name="fk_tp_snapshot_blocks_block"),
        sa.ForeignKeyConstraint(
            ["snapshot"], ["tp_snapshots.id"], name="fk_tp_snapshot_blocks_snapshot", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("snapshot", "first", name="pk_tp_snapshot_blocks"),
    )
    op.create_index("ix_tp_snapshot_blocks_block", "tp_snapshot_blocks", ["block"], unique=False)
    op.create_table(
        "tp_deliveries",
        sa.Column("webhook_id", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("finished_at", sa.DateTime(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("retry_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_id"], ["tp_runs.id"], name="fk_tp_deliveries_run_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["webhook_id"], ["tp_webhooks.id"], name="fk_tp_deliveries_webhook_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("webhook_id", "run_id", name="pk_tp_deliveries"),
    )
    op.create_index("ix_tp_deliveries_run_id", "tp_deliveries", ["run_id"], unique=False)
    op.create_table(
        "tp_records",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("words", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["tp_runs.id"], name="fk_tp_records_run_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "position", name="pk_tp_records"),
    )
    op.create_table(
        "tp_results",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("case_id", sa.Text(), nullable=False),
        sa.Column("definition", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("tally", sa.Text(), nullable=False),
        sa.Column("latencies", sa.Text(), nullable=False),
        sa.Column("unfinished", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["tp_runs.id"], name="fk_tp_results_run_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "position", name="pk_tp_results"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_tp_results_rank", "tp_results", ["run_id", "rank", "position"], unique=False)
    op.create_table(
        "tp_schedules",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("set_id", sa.Text(), nullable=False),
        sa.Column("cron", sa.Text(), nullable=False),
        sa.Column("time_zone", sa.Text(), nullable=False),
        sa.Column("profile", sa.Text(), nullable=True),
        sa.Column("made_by", sa.Text(), nullable=False),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        sa.Column("next_at", sa.DateTime(), nullable=True),
        sa.Column("last_run", sa.Text(), nullable=True),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["last_run"], ["tp_runs.id"], name="fk_tp_schedules_last_run", ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["set_id"], ["tp_sets.id"], name="fk_tp_schedules_set_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_tp_schedules"),
    )
    op.create_table(
        "tp_slices",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("first", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("stop", sa.Integer(), nullable=False),
        sa.Column("begun", sa.Integer(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=True),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("pid", sa.Integer(), nullable=False),
        sa.Column("claimed_at", sa.Double(), nullable=False),
        sa.Column("heartbeat_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["tp_runs.id"], name="fk_tp_slices_run_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "first", name="pk_tp_slices"),
    )
