"""The tables of a server: accounts, the audit log, workers, schedules, webhooks and generations."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    false,
)

from turnproof.store.tables import Moment, Words, metadata

accounts = Table(
    "tp_accounts",
    metadata,
    Column("id", Words, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("login", Words, nullable=False, unique=True),
    Column("name", Words, nullable=False),
    Column("email", Words),
    Column("password_hash", Text),
    Column("groups", JSON, nullable=False),
    Column("too_many_groups", Boolean, nullable=False),
    Column("administrator", Boolean, nullable=False),
    Column("disabled", Boolean, nullable=False),
    Column("made_at", Moment, nullable=False),
    Column("signed_in_at", Moment),
)

credentials = Table(
    "tp_credentials",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("id", Words, nullable=False, unique=True),
    Column("account", Words, ForeignKey("tp_accounts.id", ondelete="CASCADE"), nullable=False),
    Column("purpose", Text, nullable=False),
    Column("name", Words, nullable=False),
    Column("made_at", Moment, nullable=False),
    Column("expires_at", Moment, nullable=False),
    Column("used_at", Moment),
    Index("ix_tp_credentials_account", "account"),
)

attempts = Table(
    "tp_attempts",
    metadata,
    Column("login", Text, nullable=False),
    Column("source", Words, nullable=False),
    Column("at", Double, nullable=False),
)

audit = Table(
    "tp_audit",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", Moment, nullable=False),
    Column("actor", Words, nullable=False),
    Column("actor_name", Words, nullable=False),
    Column("event", Words, nullable=False),
    Column("agent", Words),
    Column("subject", Words, nullable=False),
    Index("ix_tp_audit_at", "at"),
)

hosts = Table("tp_hosts", metadata, Column("rule", Text, primary_key=True))
workers = Table(
    "tp_workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("host", Text, nullable=False),
    Column("pid", Integer, nullable=False),
    Column("claimed_at", Double, nullable=False),
    Column("heartbeat_at", Double, nullable=False),
)

schedules = Table(
    "tp_schedules",
    metadata,
    Column("id", Words, primary_key=True),
    Column("agent", Words, nullable=False),
    Column("set_id", Words, ForeignKey("tp_sets.id", ondelete="CASCADE")),
    Column("cron", Text, nullable=False),
    Column("time_zone", Text, nullable=False),
    Column("profile", Words),
    Column("made_by", Words, nullable=False),
    Column("made_at", Moment, nullable=False),
    Column("next_at", Moment),
    Column("last_run", Words, ForeignKey("tp_runs.id", ondelete="SET NULL")),
    Column("problem", Words),
    Column("advice", JSON, nullable=False, server_default="[]"),
    Column("production", JSON(none_as_null=True)),
    Column("confirm", Boolean, nullable=False, server_default=false()),
)

webhooks = Table(
    "tp_webhooks",
    metadata,
    Column("id", Words, primary_key=True),
    Column("agent", Words, nullable=False),
    Column("host", Words, nullable=False),
    Column("only_regressions", Boolean, nullable=False),
    Column("sealed", Text, nullable=False),
    Column("made_by", Words, nullable=False),
    Column("made_at", Moment, nullable=False),
    Column("tried_at", Moment),
    Column("problem", Words),
)

deliveries = Table(
    "tp_deliveries",
    metadata,
    Column("webhook_id", Words, ForeignKey("tp_webhooks.id", ondelete="CASCADE"), primary_key=True),
    Column("run_id", Words, ForeignKey("tp_runs.id", ondelete="CASCADE"), primary_key=True),
    Column("finished_at", Moment, nullable=False),
    Index("ix_tp_deliveries_run_id", "run_id"),
)

retention = Table("tp_retention", metadata, Column("days", Integer, primary_key=True, autoincrement=False))

generations = Table(
    "tp_generations",
    metadata,
    Column("id", Words, primary_key=True),
    Column("started_by", Words, nullable=False),
    Column("started_at", Moment, nullable=False),
    Column("agent", Words),
    Column("name", Words, nullable=False),
    Column("request", JSON, nullable=False),
    Column("wanted", Integer, nullable=False),
    Column("written", Integer, nullable=False),
    Column("stop_requested", Boolean, nullable=False),
    Column("set_id", Words, ForeignKey("tp_sets.id", ondelete="CASCADE")),
    Column("notes", JSON, nullable=False),
    Column("problem", Words),
    Column("is_seen", Boolean, nullable=False),
    Column("advice", JSON, nullable=False, server_default="[]"),
)

# These two hold what another worker needs to go on with a generation, and are emptied when it ends.
generation_files = Table(
    "tp_generation_files",
    metadata,
    Column("generation_id", Words, ForeignKey("tp_generations.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("name", Words, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

generation_answers = Table(
    "tp_generation_answers",
    metadata,
    Column("generation_id", Words, ForeignKey("tp_generations.id", ondelete="CASCADE"), primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("body", Text, nullable=False),
)
