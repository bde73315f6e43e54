"""The tables of background work."""

from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Integer, Table, Text

from turnproof.store.tables import Moment, Words, metadata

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
    Column("set_id", Words, ForeignKey("tp_sets.id", ondelete="CASCADE"), nullable=False),
    Column("cron", Text, nullable=False),
    Column("time_zone", Text, nullable=False),
    Column("profile", Words),
    Column("made_by", Words, nullable=False),
    Column("made_at", Moment, nullable=False),
    Column("next_at", Moment),
    Column("last_run", Words, ForeignKey("tp_runs.id", ondelete="SET NULL")),
    Column("problem", Words),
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
